import type { CudaDevice, GpuSnapshot } from '../../../native-bridge/evidence/gpus';
import { Refusal } from '../../../native-bridge/evidence/refusal';
import { valueOf } from '../../../native-bridge/evidence/values';

interface Candidate {
  uuid: string;
  index: number;
  freeBytes: number;
}

/** The visible devices under NVML's indices. Without NVML, CUDA's ordinals have to do. */
function visibleGpus(devices: CudaDevice[], snapshot: GpuSnapshot): Candidate[] {
  return devices
    .map(({ uuid, ordinal, totalBytes }) => {
      const known = snapshot.gpus.find((gpu) => gpu.uuid === uuid);
      const usage = valueOf(known?.memory);
      const freeBytes = usage ? usage.totalBytes - usage.usedBytes : totalBytes;
      return { uuid, index: known?.index ?? ordinal, freeBytes };
    })
    .sort((a, b) => a.index - b.index);
}

/** The most GPUs of which no two deny P2P with each other. */
function largestPeerGroup(gpus: Candidate[], { pairs }: GpuSnapshot): Candidate[] {
  const denied = (one: Candidate, other: Candidate) =>
    valueOf(pairs.find(({ a, b }) => a === one.index && b === other.index)?.p2p)?.advertised === false;
  const groups: Candidate[][] = [];
  for (const gpu of gpus) {
    const home = groups.find((group) => !group.some((member) => denied(member, gpu)));
    if (home) home.push(gpu);
    else groups.push([gpu]);
  }
  return groups.sort((a, b) => b.length - a.length)[0] ?? [];
}

/**
 * The GPUs to give to the ranks, and those left out for having no P2P with them. A stock workstation's lack of P2P is
 * no fault, so only GPUs that the operator names are made to share without it.
 */
export function gpusForRanks(named: number[] | undefined, devices: CudaDevice[], snapshot: GpuSnapshot) {
  const visible = visibleGpus(devices, snapshot);
  if (!named) {
    const gpus = largestPeerGroup(visible, snapshot);
    return { gpus, leftOut: visible.filter((gpu) => !gpus.includes(gpu)).map(({ index }) => index) };
  }
  const gpus = named.map((index) => {
    const gpu = visible.find((candidate) => candidate.index === index);
    if (gpu) return gpu;
    throw new Refusal(`there is no GPU ${index} to test: CUDA shows GPU ${visible.map((one) => one.index).join(', ')}`);
  });
  return { gpus, leftOut: [] };
}
