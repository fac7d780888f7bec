// A line of a log, as the program wrote it and as it is known after parsing.
import type { Framework, Launch, Rank } from '../../../native-bridge/evidence/jobs';

export interface Origin {
  rank?: number;
  indices?: Rank['indices'];
  /** Whether `rank` is only NCCL's number of the GPU, which on one host is usually the same. */
  byDevice?: boolean;
  pid?: number;
  host?: string;
  /** The first letter of the logger's level. */
  level?: string;
  /** As the log spelt it. */
  time?: string;
  launch?: Launch;
  framework?: Framework;
}

export interface Line {
  number: number;
  /** Without prefixes, colours and extra spaces. */
  message: string;
  indent: number;
  origin: Origin;
  /** Whether it had a prefix, which the continuation of a wrapped line does not have. */
  prefixed: boolean;
}

export type Shape = 'header' | 'frame' | 'source' | 'exception' | 'text';

export interface ParsedLine extends Line {
  shape: Shape;
  /** The lines that the same writer wrote just before. */
  above: string[];
  /** For an exception: it ended its process. */
  uncaught?: boolean;
}

const MOST_KEPT = 512;
const LONGEST_KEPT = 1200;

/** A failing job repeats itself, so the results for the latest texts are cached. */
export function memoize<T>(work: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    if (text.length > LONGEST_KEPT) return work(text);
    if (known.size >= MOST_KEPT) known.clear();
    const answer = known.get(text) ?? work(text);
    known.set(text, answer);
    return answer;
  };
}
