import type { Framework, Launch } from '../../native-bridge/evidence/jobs';
import type { FileLimits } from '../../native-bridge/evidence/exchange';
import type { Finding } from '../api/finding';
import type { SeenXid } from './xids';
import type { Ending } from '../api/run';

export type Package = 'sglang' | 'vllm' | 'torch' | 'nccl';

/** The real values that a fix is filled in with. A rule gives those that it knows. */
export interface Situation {
  framework?: Framework;
  launch?: Launch;
  /** The job's command line. */
  command?: string[];
  /** The process at fault, while it and its job are alive. */
  pid?: number;
  /** The GPUs that the finding names. `conclude` fills them in. */
  gpus?: number[];
  environment?: Record<string, string>;
  limits?: FileLimits;
  neededFds?: number;
  tempDir?: string;
  driverVersion?: string;
  /** The major number of nvidia-caps-imex-channels in /proc/devices. */
  imexMajor?: number;
  /** The PCI bridges that redirect peer traffic. */
  acsBridges?: string[];
  python?: string;
  /** The installed versions, where they are known. */
  versions?: Partial<Record<Package, string>>;
  /** Multicast failed only because no slot was free. */
  multicastFull?: boolean;
  /** The job runs on AMD's GPUs. */
  rocm?: boolean;
  /** The evidence shows which rank the others wait for, so the path between the GPUs is not in doubt. */
  culpritKnown?: boolean;
  xids?: SeenXid[];
}

/** What a rule concludes from evidence. `conclude` makes it a finding by adding what the cause's file knows. */
export interface Suspicion
  extends
    Pick<Finding, 'cause' | 'severity' | 'confidence' | 'summary' | 'evidence'>,
    Partial<
      Pick<
        Finding,
        'id' | 'alternatives' | 'ranks' | 'atFault' | 'gpus' | 'job' | 'at' | 'nextTest' | 'verify' | 'fingerprints'
      >
    > {
  situation?: Situation;
}

/** What one case of a rule decides. The rule adds the fields that its cases share. */
export type PartialSuspicion = Pick<Suspicion, 'cause' | 'summary'> & Partial<Suspicion>;

/** Whether a command ended as a job does when its operator stops it. */
export const wasStopped = ({ code, signal }: Ending): boolean =>
  signal === 'SIGINT' || signal === 'SIGTERM' || code === 130 || code === 143;
