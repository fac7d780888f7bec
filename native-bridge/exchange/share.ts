import type { Phase } from '../evidence/exchange';
import type { RankProcess } from './rank-process';
import type { Facts } from './record';
import { socketFolderFor } from './socket-folder';
import type { Peer, Steps } from './steps';

const allAnswered = <T>(answers: (T | undefined)[]): answers is T[] => !answers.includes(undefined);

/** Takes started ranks through each phase together. As in sglang, a phase that fails on any rank ends it on all. */
export async function share(
  processes: RankProcess[],
  { transport, handles, sizeBytes, tempDir, ranks }: Facts,
  timeoutMs: number,
): Promise<void> {
  const peers = processes.map(({ rank, pid, gpuUuid }): Peer => ({ rank, pid, gpuUuid, handles }));
  const seed = Math.floor(Math.random() * 2 ** 32);
  const folder = socketFolderFor(transport, tempDir);

  const all = <P extends Phase>(phase: P, input: (rank: number) => Steps[P]) =>
    Promise.all(
      processes.map(async (process) => {
        const answer = await process.ask(phase, input(process.rank), timeoutMs);
        // Its peers would wait until the timeout for a rank that cannot go on, but they notice one that has ended.
        if (phase === 'exchange' && !answer && process.usable) await process.stop();
        return answer;
      }),
    );

  async function phases(): Promise<void> {
    if (!allAnswered(await all('allocate', () => ({ transport, handles, sizeBytes, seed })))) return;
    const exported = await all('export', () => ({}));
    if (!allAnswered(exported)) return;
    if (folder && !allAnswered(await all('listen', (rank) => ({ path: folder.pathOf(rank) })))) return;
    const paths = folder && peers.map(({ rank }) => folder.pathOf(rank));
    const exchanged = await all('exchange', (own) => ({ peers: peers.filter(({ rank }) => rank !== own), paths }));
    for (const own of ranks) own.inFlightRetries = exchanged[own.rank]?.inFlightRetries ?? 0;
    if (!exchanged.every((answer) => answer?.complete)) return;
    const tokens = exported.map((answer) => answer.tokens);
    if (!allAnswered(await all('import', () => ({ tokens })))) return;
    const verified = await all('verify', () => ({ measure: false }));
    const importersOf = (owner: number) =>
      verified.flatMap((answer, importer) => (answer?.owners.some(({ rank }) => rank === owner) ? importer : []));
    await all('confirm', (rank) => ({ importers: importersOf(rank) }));
  }

  try {
    await phases();
    const released = await all('release', () => ({}));
    for (const own of ranks) own.leakedFds = released[own.rank]?.leakedFds;
  } finally {
    folder?.remove();
  }
}
