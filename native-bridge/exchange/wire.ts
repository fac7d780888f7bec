// sglang's wire format and its receiver's error messages. A packet is a header of three little-endian u64s and one fd.

import { HEADER_BYTES } from '../evidence/constants';

function setU64(view: DataView, offset: number, value: number): void {
  view.setUint32(offset, value, true);
  view.setUint32(offset + 4, value / 2 ** 32, true);
}

/** Exact up to 2^53, which no real rank, index or count comes near. */
const getU64 = (view: DataView, offset: number) =>
  view.getUint32(offset, true) + view.getUint32(offset + 4, true) * 2 ** 32;

export function writeHeader(view: DataView, srcRank: number, baseIdx: number, fdCount: number): void {
  setU64(view, 0, srcRank);
  setU64(view, 8, baseIdx);
  setU64(view, 16, fdCount);
}

export const readHeader = (view: DataView) => ({ srcRank: getU64(view, 0), baseIdx: getU64(view, 8) });

/** The header's fields in full, as decimals. */
export const spellHeader = (view: DataView) => ({
  srcRank: String(view.getBigUint64(0, true)),
  baseIdx: String(view.getBigUint64(8, true)),
  fdCount: String(view.getBigUint64(16, true)),
});

/** Why sglang's receiver would refuse this packet, if it would. Like sglang, this lets a longer header pass. */
export function refusalOf(view: DataView, length: number, fdsReceived: number): string | undefined {
  if (length < HEADER_BYTES) return `received truncated fd header: ${length} < ${HEADER_BYTES}`;
  if (getU64(view, 16) === 1 && fdsReceived === 1) return undefined;
  return `expected one fd, got header=${spellHeader(view).fdCount}, ancillary=${fdsReceived}`;
}

export type Key = [srcRank: number, baseIdx: number];

const tuple = ([srcRank, baseIdx]: Key) => `(${srcRank}, ${baseIdx})`;

const firstEight = (keys: Key[]) =>
  [...keys]
    .sort((a, b) => a[0] - b[0] || a[1] - b[1])
    .slice(0, 8)
    .map(tuple)
    .join(', ');

export const duplicateText = (key: Key): string => `duplicate fd for ${tuple(key)}`;

export const mismatchText = (missing: Key[], extra: Key[]): string =>
  `POSIX fd exchange mismatch: missing=[${firstEight(missing)}], extra=[${firstEight(extra)}]`;

export const TIMEOUT_TEXT = 'timed out waiting for POSIX fd exchange';
