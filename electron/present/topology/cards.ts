// GPUs and jobs as cards, with their ranks as chips.
import type { Gpu } from '../../../native-bridge/evidence/gpus';
import type { Job, Rank } from '../../../native-bridge/evidence/jobs';
import { isLiving, valueOf } from '../../../native-bridge/evidence/values';
import { formatBytes, plural } from '../format';
import { isOn, jobName, shortGpuName, troubleOfGpu, troubleOfRank, type Topology } from './facts';
import { detail, fit, label, type Box, type Frame } from './shapes';

const HEAD = 56;
const CHIP = { height: 22, step: 26, width: 104 };
const MOST_CHIPS = 3;
/** Below this width a card has room for little more than numbers. */
const ROOMY = 100;

const ranksOn = ({ jobs }: Topology, gpu: Gpu) =>
  jobs.flatMap((job) => job.ranks.filter((rank) => isOn(rank, gpu.index)).map((rank) => ({ job, rank })));

/** One height for all, so that rows line up. */
export function cardHeight(topology: Topology): number {
  const most = Math.max(1, ...topology.gpus.map((gpu) => ranksOn(topology, gpu).length));
  return HEAD + Math.min(most, MOST_CHIPS) * CHIP.step + 2;
}

const gibibytes = ({ usedBytes, totalBytes }: { usedBytes: number; totalBytes: number }) =>
  `${Math.round(usedBytes / 2 ** 30)}/${Math.round(totalBytes / 2 ** 30)} GiB`;

function rankChip(topology: Topology, job: Job, rank: Rank, place: Omit<Frame, 'height'>, owner: string): Box {
  const { x, y, width } = place;
  const trouble = troubleOfRank(topology, job, rank);
  const exited = rank.exitedAt === undefined ? undefined : 'exited';
  const state = trouble ?? exited;
  const middle = y + CHIP.height / 2;
  const name = jobName(topology, job);
  const room = width - (state ? 78 : 62);
  return {
    ...place,
    height: CHIP.height,
    id: `${owner}-rank-${rank.pid}`,
    kind: 'rank',
    subject: { kind: 'rank', job: job.id, pid: rank.pid },
    description: [`Rank ${rank.rank} of ${name}`, exited, trouble].filter(Boolean).join(', '),
    texts: [
      label(width < ROOMY ? `R${rank.rank}` : `Rank ${rank.rank}`, x + 7, middle),
      ...(width > CHIP.width ? [detail(fit(name, 'detail', room), x + 56, middle)] : []),
    ],
    mark: state && { state, x: x + width - 12, y: middle },
  };
}

export function gpuCard(topology: Topology, gpu: Gpu, frame: Frame): Box[] {
  const { x, y, width } = frame;
  const id = `gpu-${gpu.index}`;
  const inset = width < ROOMY ? 7 : 10;
  const trouble = troubleOfGpu(topology, gpu);
  const memory = valueOf(gpu.memory);
  const used = memory && `${formatBytes(memory.usedBytes)} of ${formatBytes(memory.totalBytes)} used`;
  const slotY = (slot: number) => y + HEAD + slot * CHIP.step - 2;

  // Where not all fit, those in trouble are the ones to keep.
  const calm = ({ job, rank }: { job: Job; rank: Rank }) => Number(!troubleOfRank(topology, job, rank));
  const all = ranksOn(topology, gpu);
  const shown = all.length > MOST_CHIPS ? [...all].sort((a, b) => calm(a) - calm(b)).slice(0, MOST_CHIPS - 1) : all;
  const rest = all.length - shown.length;
  const note = rest ? `+${rest} more` : all.length ? undefined : 'No ranks';

  const card: Box = {
    ...frame,
    id,
    kind: 'gpu',
    subject: { kind: 'gpu', gpu: gpu.index },
    description: [`GPU ${gpu.index}`, gpu.name, gpu.lost ? 'lost' : used, trouble].filter(Boolean).join(', '),
    texts: [
      label(`GPU ${gpu.index}`, x + inset, y + 15),
      ...(memory && width >= ROOMY && !trouble ? [detail(gibibytes(memory), x + width - inset, y + 15, 'end')] : []),
      detail(gpu.lost ? 'Lost' : fit(shortGpuName(gpu), 'detail', width - 2 * inset), x + inset, y + 31),
      ...(note ? [detail(note, x + inset, slotY(shown.length) + CHIP.height / 2)] : []),
    ],
    mark: trouble && { state: trouble, x: x + width - inset - 5, y: y + 15 },
    meter: memory && {
      x: x + inset,
      y: y + 43,
      width: width - 2 * inset,
      height: 4,
      fraction: Math.min(1, memory.usedBytes / Math.max(1, memory.totalBytes)),
    },
  };
  const place = (slot: number) => ({ x: x + 6, y: slotY(slot), width: width - 12 });
  return [card, ...shown.map(({ job, rank }, slot) => rankChip(topology, job, rank, place(slot), id))];
}

/** A card for each job's ranks that are on no known GPU, one below the other from `top`. */
export function jobCards(topology: Topology, top: number, width: number): Box[] {
  const columns = Math.floor((width - 18) / (CHIP.width + 6));
  let y = top;
  return topology.jobs.flatMap((job) => {
    const ranks = job.ranks.filter((rank) => !topology.gpus.some(({ index }) => isOn(rank, index)));
    if (!ranks.length) return [];
    const id = `job-${job.id}`;
    const about = isLiving(job) ? `${plural(ranks.length, 'rank')} on no known GPU` : 'ended';
    const card: Box = {
      id,
      kind: 'job',
      x: 0,
      y,
      width,
      height: 42 + Math.ceil(ranks.length / columns) * CHIP.step,
      description: `${jobName(topology, job)}: ${about}`,
      texts: [label(jobName(topology, job), 12, y + 17), detail(about, width - 12, y + 17, 'end')],
    };
    y += card.height + 10;
    const place = (slot: number) => ({
      x: 12 + (slot % columns) * (CHIP.width + 6),
      y: card.y + 34 + Math.floor(slot / columns) * CHIP.step,
      width: CHIP.width,
    });
    return [card, ...ranks.map((rank, slot) => rankChip(topology, job, rank, place(slot), id))];
  });
}
