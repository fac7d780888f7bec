import type { RankError, Transport } from '../../../../native-bridge/evidence/exchange';
import type { CauseId } from '../../../api/cause-ids';
import type { Confidence } from '../../../api/finding';

export interface CallCause {
  cause: CauseId;
  confidence: Confidence;
  alternatives: CauseId[];
}

const confirmed = (cause: CauseId, ...alternatives: CauseId[]): CallCause => ({
  cause,
  confidence: 'confirmed',
  alternatives,
});
const likely = (cause: CauseId, ...alternatives: CauseId[]): CallCause => ({
  cause,
  confidence: 'likely',
  alternatives,
});

/** Results that mean the same whichever call gives them. */
const BY_CODE: Record<string, CallCause> = {
  EMFILE: confirmed('fd-limit'),
  ETOOMANYREFS: confirmed('fds-in-flight'),
  LIBRARY_MISSING: confirmed('driver-missing'),
  TIMED_OUT: confirmed('driver-hung'),
  CUDA_ERROR_STUB_LIBRARY: confirmed('driver-missing'),
  CUDA_ERROR_NO_DEVICE: confirmed('no-gpu'),
  CUDA_ERROR_SYSTEM_NOT_READY: likely('fabric-manager-not-ready'),
  CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: confirmed('driver-lib-mismatch'),
  CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: confirmed('driver-lib-mismatch'),
  CUDA_ERROR_PEER_ACCESS_UNSUPPORTED: confirmed('p2p-unsupported'),
  CUDA_ERROR_TOO_MANY_PEERS: confirmed('too-many-peers'),
  CUDA_ERROR_MAP_FAILED: likely('bar1-p2p-mapping', 'shm-not-shared'),
  CUDA_ERROR_NVLINK_UNCORRECTABLE: confirmed('xid-nvlink-fault'),
  CUDA_ERROR_OUT_OF_MEMORY: confirmed('exchange-failed'),
};

const OF_PIDFD: Record<string, CallCause> = {
  EPERM: confirmed('pidfd-denied'),
  EACCES: confirmed('pidfd-denied'),
  ENOSYS: likely('pidfd-kernel-too-old', 'pidfd-denied'),
  ESRCH: confirmed('peer-died'),
};

const OF_LEGACY_OPEN: Record<string, CallCause> = {
  CUDA_ERROR_INVALID_DEVICE: likely('ipc-open-refused', 'peer-gpu-not-visible'),
  CUDA_ERROR_INVALID_HANDLE: likely('import-failed', 'wsl2-ipc'),
  CUDA_ERROR_INVALID_CONTEXT: likely('import-failed', 'pid-namespace-split'),
};

/** The cause of a failed libc or libcuda call. */
export function causeOfCall(
  error: Pick<RankError, 'phase' | 'call' | 'code' | 'fdTableFull' | 'peerAccess'>,
  transport?: Transport,
): CallCause {
  const { phase, call = '', code = '' } = error;
  // The driver opens files of its own, and has no result that says it could not.
  if (error.fdTableFull) return confirmed('fd-limit');
  const known = BY_CODE[code] ?? (call.startsWith('pidfd_') ? OF_PIDFD[code] : undefined);
  if (known) return known;
  if (transport === 'fabric' && code === 'CUDA_ERROR_NOT_PERMITTED')
    return likely('imex-channel-missing', 'export-failed');

  if (phase === 'allocate' || phase === 'export') {
    if (transport === 'fabric') return likely('fabric-unsupported', 'export-failed');
    return confirmed(call.startsWith('cu') ? 'export-failed' : 'exchange-failed');
  }
  if (phase !== 'import' && phase !== 'verify') return confirmed('exchange-failed');
  if (error.peerAccess === false && call !== 'cuMemImportFromShareableHandle') return confirmed('p2p-unsupported');
  return (transport === 'legacy-ipc' ? OF_LEGACY_OPEN[code] : undefined) ?? confirmed('import-failed');
}
