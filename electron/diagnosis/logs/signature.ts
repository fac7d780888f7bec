import type { CauseId } from '../../api/cause-ids';
import type { Confidence } from '../../api/finding';
import type { CudaCode } from './cuda-errors';

/** The named groups of a signature's `matches`. `peer` is the rank at fault. */
export type Groups = Record<string, string | undefined>;

/** A line that points to a cause. It gives `says` or `cuda` or both, and every condition given must hold. */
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
  /** `above` is what the same process wrote just before. */
  when?(groups: Groups, above: string[]): boolean;
  /**
   * `symptom`: it counts only when the log holds no cause for it, and is otherwise an echo.
   * `hint`: no fault in itself, but it favours this cause where another line fits several (a symptom, only a later one).
   * `doubt`: with no traceback above it, this line may or may not be about sharing, and the log cannot tell.
   */
  role?: 'symptom' | 'hint' | 'doubt';
  /** Whatever else the line is, it is also a hint of this cause. */
  favours?: CauseId;
  /** By default `likely`. */
  confidence?: Confidence;
  alternatives?: CauseId[];
  /** What happened, without a full stop. By default the cause's title. */
  summary?: string;
}

/** sglang's refusal of a packet, for those values of its two counts that `fits` accepts. */
export const fdCounts = (fits: (header: number, ancillary: number) => boolean) => ({
  says: ['expected one fd', 'ancillary='],
  matches: /header ?= ?(?<header>\d+),? ?ancillary ?= ?(?<ancillary>\d+)/i,
  when: ({ header, ancillary }: Groups) => fits(Number(header), Number(ancillary)),
});

/** A rank exports at most this many allocations, so a larger count is no count at all. */
export const MOST_FDS = 4096;

/** The calls through which a process opens another's legacy IPC handle. */
export const OPENING_IPC_HANDLE =
  /IpcOpen(Mem|Event)Handle|_new_shared_cuda|rebuild_cuda_tensor|getIpcDevPtr|open_ipc_|open_mem_handle|IPC (mem(ory)? )?handle/i;

/** The calls that create or export a FABRIC allocation. */
export const MAKING_FABRIC_HANDLE = /cuMem(Create|Export|Import)|FABRIC|IMEX|MNNVL|alloc\.h|allocator\.cc/i;

/** sglang's last word when no handle type exports. It quotes the FABRIC error, which is ordinary and not the fault. */
export const NOTHING_EXPORTS = /POSIX fd export failed|VMM (handle export|graph input registration) failed/;
