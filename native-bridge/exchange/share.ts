import type { Phase, Transport } from '../evidence/exchange';
import type { RankProcess } from './rank-process';
import { createSocketFolder } from './socket-folder';
import type { Answers, Peer, Steps } from './steps';

export interface Sharing {
  /** Started ranks, and how many handles each exports. Every rank imports all the others'. */
  members: { process: RankProcess; handles: number }[];
  transport: Transport;
  sizeBytes: number;
  tempDir: string;
  timeoutMs: number;
}

/** Each phase's answers, in the order of the members. A phase that was never reached is absent. */
export type Transcript = { [P in Phase]?: (Answers[P] | undefined)[] };

const everyOne = <T>(answers: (T | undefined)[]): answers is T[] => !answers.includes(undefined);

/** Takes the ranks through one exchange in step. As in sglang, a phase that fails on any rank ends it on all. */
export async function share(sharing: Sharing): Promise<Transcript> {
  const { members, transport, sizeBytes, timeoutMs } = sharing;
  const peers = members.map(({ process: { rank, pid, gpuUuid }, handles }): Peer => ({ rank, pid, gpuUuid, handles }));
  const byRank = <T>(value: (peer: Peer, index: number) => T) =>
    Object.fromEntries(peers.map((peer, index) => [peer.rank, value(peer, index)]));
  const seed = Math.floor(Math.random() * 2 ** 32);
  const transcript: Transcript = {};

  async function all<P extends Phase>(phase: P, input: (own: Peer) => Steps[P]) {
    const answers = await Promise.all(
      members.map(async ({ process }, index) => {
        const answer = await process.ask(phase, input(peers[index] as Peer), timeoutMs);
        // Its peers would wait out the timeout for a rank that cannot go on. They notice one that has ended.
        if (phase === 'exchange' && !answer && process.usable) await process.stop();
        return answer;
      }),
    );
    Object.assign(transcript, { [phase]: answers });
    return answers;
  }

  const folder = transport === 'posix-fd' ? createSocketFolder(sharing.tempDir) : undefined;

  async function phases(): Promise<void> {
    if (!everyOne(await all('allocate', ({ handles }) => ({ transport, handles, sizeBytes, seed })))) return;
    const exported = await all('export', () => ({}));
    if (!everyOne(exported)) return;
    if (folder && !everyOne(await all('listen', ({ rank }) => ({ path: folder.pathOf(rank) })))) return;

    const paths = folder && byRank(({ rank }) => folder.pathOf(rank));
    const exchanged = await all('exchange', (own) => ({ peers: peers.filter((peer) => peer !== own), paths }));
    if (!exchanged.every((answer) => answer?.complete)) return;

    const tokens = byRank((_, index) => exported[index]?.tokens ?? []);
    if (!everyOne(await all('import', () => ({ tokens })))) return;
    const verified = await all('verify', () => ({ measure: false }));
    const importersOf = (owner: number) =>
      peers.filter((_, index) => verified[index]?.owners.some(({ rank }) => rank === owner)).map(({ rank }) => rank);
    await all('confirm', ({ rank }) => ({ importers: importersOf(rank) }));
  }

  try {
    await phases();
    await all('release', () => ({}));
  } finally {
    folder?.remove();
  }
  return transcript;
}
