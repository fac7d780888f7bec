import type { Framework } from '../../evidence/jobs';
import type { Process } from './process';

/** A process that one scan takes for a rank. */
export interface Sighting {
  process: Process;
  framework: Framework;
  launcher: Process;
  /** Equal for the ranks of one job. Two jobs can share it; then their slots clash. */
  group: string;
  /** Equal for the ranks of one job if each was started through a shell of its own. Absent under any other launcher. */
  acrossShells?: string;
  /** Its place in the job, which no two living ranks share. Absent while that cannot be told. */
  slot?: string;
  /** The rank number, where its launcher gave it one. */
  number?: number;
  indices: Record<string, number>;
}
