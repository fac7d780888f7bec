// What joins the GPUs: a line for each pair where they are few, and one bar for all where they are many.
import type { Gpu } from '../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../native-bridge/evidence/values';
import type { Status } from '../../api/status';
import { plural } from '../format';
import { describePair, HEALTH_WORDS, pairOf } from '../status/pairs';
import type { Coverage } from '../cells';
import { centreOf, detail, fit, label, merge, type Box, type Frame, type Line, type Shapes } from './shapes';

interface Placed {
  gpu: Gpu;
  frame: Frame;
}

const WORST_FIRST = ['failed', 'untested', 'partial', 'verified', 'unavailable'] as const;
const LANE = 32;
const PILL = { width: 112, height: 22 };
export const BUS_HEIGHT = 30;

const linksUp = (gpu: Gpu, peer: string) =>
  (valueOf(gpu.nvlinks) ?? []).filter((link) => link.up && link.peer === peer).length;

function pairShapes(status: Status, ends: [Gpu, Gpu], path: string, x: number, y: number): Shapes {
  const [a, b] = [Math.min(ends[0].index, ends[1].index), Math.max(ends[0].index, ends[1].index)];
  const facts = describePair(status, a, b);
  const frame = { x: x - PILL.width / 2, y: y - PILL.height / 2, ...PILL };
  const pill: Box = {
    ...frame,
    id: `pair-${a}-${b}`,
    kind: 'pair',
    subject: { kind: 'pair', a, b },
    description: facts.description,
    texts: [detail(a === b ? facts.label : `${a}–${b} ${facts.label}`, x + 8, y, 'middle')],
    mark: { state: facts.health, x: frame.x + 11, y },
  };
  const kind = pairOf(status, a, b)?.nvlinks ? 'nvlink' : 'pair';
  return { boxes: [pill], lines: [{ kind, path, health: facts.health }] };
}

const bracket = (from: number, to: number, top: number, y: number) =>
  `M${from} ${top}V${y - 8}q0 8 8 8H${to - 8}q8 0 8 -8V${top}`;

/** Every pair of one row, as nested brackets below it. A lone GPU gets a loop, since ranks can share one. */
export function layoutPairs(status: Status, row: Placed[]): Shapes {
  const spans = row.flatMap((left, from) => row.slice(from + 1).map((right, gap) => ({ left, right, gap })));
  const [only] = row;
  if (only && !spans.length) {
    const [x, top] = [centreOf(only.frame), only.frame.y + only.frame.height];
    return pairShapes(status, [only.gpu, only.gpu], bracket(x - 76, x + 76, top, top + 36), x, top + 36);
  }
  let lane = 0;
  const reach = (gap: number) => 14 - 9 * gap;
  return merge(
    spans
      .sort((p, q) => p.gap - q.gap)
      .map(({ left, right, gap }) => {
        const top = left.frame.y + left.frame.height;
        const y = top + 34 + (gap ? ++lane : 0) * LANE;
        const [from, to] = [centreOf(left.frame) + reach(gap), centreOf(right.frame) - reach(gap)];
        // A longer bracket's label keeps clear of the lines that come down from the cards between its ends.
        const x = gap === 1 ? (lane === 1 ? from + 66 : to - 66) : (from + to) / 2;
        return pairShapes(status, [left.gpu, right.gpu], bracket(from, to, top, y), x, y);
      }),
  );
}

/** Not green while some of the pairs cannot share memory. */
function worstOf(states: Coverage[]): Coverage | undefined {
  const worst = WORST_FIRST.find((state) => states.includes(state));
  return worst === 'verified' && states.includes('unavailable') ? 'partial' : worst;
}

function summaryOf(status: Status): { health: Coverage; text: string } {
  const all = status.pairs.map(({ a, b }) => describePair(status, a, b));
  const counts = WORST_FIRST.map((health) => ({ health, count: all.filter((one) => one.health === health).length }));
  const found = counts.filter(({ count }) => count);
  const types = new Set(all.map((facts) => facts.label));
  const states = found.map(({ health, count }) => `${count} ${HEALTH_WORDS[health]}`);
  const text = `${plural(all.length, 'pair')}: ${states.join(', ')} · ${[...types].join(', ')}`;
  return { health: worstOf(all.map(({ health }) => health)) ?? 'untested', text };
}

/** The bar between two rows. Each GPU's line to it shows the worst of that GPU's pairs. */
export function layoutBus(status: Status, placed: Placed[], frame: Frame): Shapes {
  const switched = status.gpus.some((gpu) => linksUp(gpu, 'switch'));
  const direct = status.gpus.some((gpu) => linksUp(gpu, 'gpu'));
  const name = switched ? 'NVSwitch' : direct ? 'NVLink + PCIe' : 'PCIe P2P';
  const { health, text } = summaryOf(status);
  const middle = frame.y + frame.height / 2;
  const bus: Box = {
    ...frame,
    id: 'bus',
    kind: 'bus',
    description: `${name}. ${text}`,
    mark: { state: health, x: frame.x + 16, y: middle },
    texts: [
      label(name, frame.x + 30, middle),
      detail(fit(text, frame.width - 140), frame.x + frame.width - 12, middle, 'end'),
    ],
  };
  const lines = placed.map(({ gpu, frame: card }): Line => {
    const [from, to] = card.y < frame.y ? [card.y + card.height, frame.y] : [card.y, frame.y + frame.height];
    const x = centreOf(card);
    const links = linksUp(gpu, 'switch') + linksUp(gpu, 'gpu');
    const own = status.pairs.filter(({ a, b }) => a === gpu.index || b === gpu.index);
    const worst = worstOf(own.map(({ a, b }) => describePair(status, a, b).health));
    const y = to + Math.sign(from - to) * 11;
    if (links) bus.texts.push(detail(`×${links}`, x + 7, y));
    if (worst === 'failed') bus.texts.push(detail('failed', x - 6, y, 'end'));
    return { kind: links ? 'nvlink' : 'pair', path: `M${x} ${from}V${to}`, health: worst };
  });
  return { boxes: [bus], lines };
}
