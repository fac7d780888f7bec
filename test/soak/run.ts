// npm run soak [exchanges [COUNT] | monitor-day [HOURS]]: runs one endurance test, or both.
import '../support/private-state';

async function main([asked, size]) {
  for (const name of asked ? [asked] : ['exchanges', 'monitor-day']) {
    try {
      const { default: soak } = await import(`./${name}.ts`);
      console.log(`${name}: ${await soak(size && Number(size))}`);
    } catch (error) {
      console.error(`${name} failed: ${error.message}`);
      process.exitCode = 1;
    }
  }
}

void main(process.argv.slice(2));
