import type { Proof } from '../api/status';
import { type Conditions, proofsFrom, type Trial, trialOf } from './proofs';
import { readRecord } from './read-record';

/** The monitor asks every second. A record never changes, so each is read once. */
export function cacheProofs(folder: string): (ids: string[], now: Conditions) => Proof[] {
  let trials = new Map<string, Trial | undefined>();
  let last = { question: '', proofs: [] as Proof[] };

  function readTrial(id: string): Trial | undefined {
    const record = readRecord(folder, id);
    return record.state === 'ok' ? trialOf(record.content.run, record.content.bootId) : undefined;
  }

  return (ids, now) => {
    const question = JSON.stringify([ids, now]);
    if (question === last.question) return last.proofs;
    trials = new Map(ids.map((id) => [id, trials.has(id) ? trials.get(id) : readTrial(id)]));
    const newestFirst = [...trials.values()].filter((trial) => trial !== undefined);
    last = { question, proofs: proofsFrom(newestFirst, now) };
    return last.proofs;
  };
}
