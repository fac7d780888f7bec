// A second instance: keeps COUNT runs of about BYTES each, and prints the summary of each once `keep` has returned.
import { openHistory } from '../../../electron/history/history';
import { sampleLog } from '../../support/sample-runs';

async function main([name, count, bytes, bound]) {
  const history = openHistory(process.env, { runs: Number(bound), bytes: 2 ** 30 });
  for (let n = 0; n < Number(count); n++) {
    await history.keep(sampleLog(['. '.repeat(bytes / 2)], { at: Date.now(), summary: `${name} ${n}` }));
    console.log(`${name} ${n}`);
  }
}

void main(process.argv.slice(2));
