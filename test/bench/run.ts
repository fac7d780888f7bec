// npm run bench [NAME...]: runs test/bench/NAME.bench.ts, or all of them, and prints a Markdown table.
import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import '../support/private-state';

// Where it is set, every start of Node spends a tenth of a second on certificates that nothing here uses.
delete process.env.NODE_EXTRA_CA_CERTS;

async function main(asked) {
  const all = readdirSync(__dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}\n`);
  console.log('| work | ipcscope | against | ratio | goal | met |\n| --- | --- | --- | --- | --- | --- |');
  for (const name of asked.length ? asked : all) {
    try {
      const { default: measure } = await import(`./${name}.bench.ts`);
      for (const { work, ours, against = '', ratio, goal = '', met } of await measure()) {
        const verdict = met === undefined ? '' : met ? 'yes' : '**no**';
        console.log(`| ${[work, ours, against, ratio?.toFixed(2) ?? '', goal, verdict].join(' | ')} |`);
      }
    } catch (error) {
      console.error(`${name} did not run:`, error);
      process.exitCode = 1;
    }
  }
}

void main(process.argv.slice(2));
