import type { CauseId } from '../../api/cause-ids';
import type { Confidence } from '../../api/finding';
import type { CudaCode } from '../calls/errors';
import type { Situation } from '../suspicion';

/** The named groups of a signature's `matches`. `peer` is the rank at fault, and `pid` its process. */
export type Groups = Record<string, string | undefined>;

/** A line that says more than which call failed with which error. Every condition that it gives must hold. */
export interface Signature {
  /** A line in the program's own words, after the traceback frame that it needs, if any. Tests run every one. */
  example: string;
  /** Words of which the line has one, in any case. A large log is searched for these alone: seven characters or more. */
  says?: string[];
  /** CUDA errors of which the line names one, by number, name or message. */
  cuda?: CudaCode[];
  matches?: RegExp;
  /** Found in the line or in the traceback above it. */
  within?: RegExp;
  unless?: RegExp;
  /** It is looked for in the frames of a crash too. */
  inFrames?: boolean;
  /** `above` is what the same process wrote just before. */
  when?(groups: Groups, above: string[]): boolean;
  /**
   * `symptom`: it counts only when the log holds no cause for it, and is otherwise an echo.
   * `hint`: no fault in itself, but it supports this cause where another line fits several.
   * `doubt`: with no traceback above it, this line may or may not be about sharing, and the log cannot tell.
   * `timeout`: ranks gave up waiting, which shows a hang but not why.
   */
  role?: 'symptom' | 'hint' | 'doubt' | 'timeout';
  /**
   * What it shows of the job. `death`: a process ended. `lost-peer`: the writer's connection to a peer closed.
   * `wait`: the writer gave up waiting for its peers. `stall`: the job stood still, and any rank may write this.
   * `state`: nothing, since the job may go on.
   */
  shows?: 'death' | 'lost-peer' | 'wait' | 'stall' | 'state';
  /** Whatever else the line is, it is also a hint of this cause. */
  suggests?: CauseId;
  /** By default `likely`. */
  confidence?: Confidence;
  alternatives?: CauseId[];
  /** What happened, without a full stop. By default the cause's title. */
  summary?: string;
  /** What the line tells the fixes. */
  situation?(groups: Groups): Situation;
}

/** sglang's refusal of a packet, for those values of its two counts that `fits` accepts. */
export const fdCounts = (fits: (header: number, ancillary: number) => boolean) => ({
  says: ['expected one fd', 'ancillary='],
  matches: /header ?= ?(?<header>\d+),? ?ancillary ?= ?(?<ancillary>\d+)/i,
  when: ({ header, ancillary }: Groups) => fits(Number(header), Number(ancillary)),
});

/** A rank exports at most this many allocations, so a larger count comes from a misread header. */
export const MOST_FDS = 4096;

/** sglang's final error when no handle type exports. It quotes the FABRIC error, which is ordinary and not the fault. */
export const NOTHING_EXPORTS = /POSIX fd export failed|VMM (handle export|graph input registration) failed/;
