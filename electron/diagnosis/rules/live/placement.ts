import type { Job, Rank } from '../../../../native-bridge/evidence/jobs';
import { livingRanks, valueOf } from '../../../../native-bridge/evidence/values';
import { sentence } from '../../../present/format';
import { groupBy } from '../../../present/grouping';
import { blaming, type LiveEvidence, nameRanks, onRanks, type Warning } from './evidence';

/** A starting rank may touch GPU 0 before it chooses its own. */
const SHARING_AFTER_MS = 3000;

/** Ranks whose key is unknown are left out. */
const ranksBy = <Key>(job: Job, keyOf: (rank: Rank) => Key | undefined): [Key, Rank[]][] =>
  groupBy(livingRanks(job), keyOf).flatMap(([key, ranks]) => (key === undefined ? [] : [[key, ranks]]));

/** The GPU that a rank works on. It may hold a small stray context on another. */
const mainGpu = ({ gpus: [first, second] }: Rank) =>
  !second || (first?.memoryBytes ?? 0) > (second.memoryBytes ?? 0) ? first?.gpu : undefined;

export function judgeSharedGpus(job: Job, { snapshot }: LiveEvidence): Warning[] {
  // MIG instances are separate devices that NVML reports under their one GPU.
  const isSplit = (gpu: number) => valueOf(snapshot.gpus.find(({ index }) => index === gpu)?.mig);
  return ranksBy(job, mainGpu)
    .filter(([gpu, ranks]) => ranks.length > 1 && !isSplit(gpu))
    .map(([gpu, ranks]) => ({
      ...blaming(job, ranks),
      id: `ranks-share-device:${job.id}:${gpu}`,
      afterMs: SHARING_AFTER_MS,
      cause: 'ranks-share-device',
      severity: 'warning',
      confidence: 'confirmed',
      summary: `${sentence(nameRanks(ranks))} of one job are on the same GPU, number ${gpu}.`,
      evidence: ranks.slice(0, 8).map(({ rank, pid, environment }) => {
        const visible = valueOf(environment)?.CUDA_VISIBLE_DEVICES;
        return `rank ${rank} (pid ${pid}) is on GPU ${gpu}${visible ? `, with CUDA_VISIBLE_DEVICES=${visible}` : ''}`;
      }),
    }));
}

const namespace = (name: 'pid' | 'mnt' | 'net') => (rank: Rank) => valueOf(rank.namespaces)?.[name];

interface Split {
  cause: Warning['cause'];
  /** The ranks are split when every one of these differs between them. */
  keys: ((rank: Rank) => string | undefined)[];
  how: string;
}

// Differing IPC or mount namespaces alone break nothing: what counts is whether the ranks see the same folders.
const SPLITS: Split[] = [
  {
    cause: 'pid-namespace-split',
    keys: [namespace('pid')],
    how: 'are in different pid namespaces, so they cannot open each other’s IPC handles',
  },
  {
    cause: 'shm-not-shared',
    keys: [({ folders }) => folders?.shm],
    how: 'do not see the same /dev/shm, so they cannot share tensors or NCCL buffers through it',
  },
  {
    cause: 'fd-exchange-across-hosts',
    keys: [({ folders }) => folders?.temp, namespace('mnt')],
    how: 'do not see the same temporary folder, so they cannot reach each other’s sockets',
  },
  {
    cause: 'fd-exchange-across-hosts',
    keys: [namespace('net')],
    how: 'are in different network namespaces, so they cannot reach each other’s abstract sockets',
  },
];

export function judgeNamespaces(job: Job): Warning[] {
  const found = new Map<string, Warning>();
  for (const { cause, keys, how } of SPLITS) {
    const groupings = keys.map((key) => ranksBy(job, key));
    if (found.has(cause) || groupings.some((groups) => groups.length < 2)) continue;
    const groups = (groupings[0] ?? []).sort(([, a], [, b]) => b.length - a.length);
    const apart = groups.slice(1).flatMap(([, ranks]) => ranks);
    // If the groups are of equal size, neither is blamed.
    const outnumbered = (groups[0]?.[1].length ?? 0) > (groups[1]?.[1].length ?? 0);
    found.set(cause, {
      ...(outnumbered ? blaming : onRanks)(job, apart),
      id: `${cause}:${job.id}`,
      cause,
      severity: 'warning',
      confidence: 'likely',
      summary: `${sentence(nameRanks(apart))} and the rest of the job ${how}.`,
      evidence: groups.slice(0, 8).map(([key, ranks]) => `${nameRanks(ranks)}: ${key}`),
    });
  }
  return [...found.values()];
}
