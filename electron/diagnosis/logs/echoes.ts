import type { Signature } from './signature';

/** What a job prints as it goes down, whatever brought it down. Alone, these show a failure but not its cause. */
export const ECHOES: Signature[] = [
  {
    example: 'RuntimeError: NCCL error: unhandled cuda error (run with NCCL_DEBUG=INFO for details)',
    says: [
      'NCCL error',
      'ncclUnhandledCudaError',
      'ncclSystemError',
      'ncclInternalError',
      'ncclInvalidUsage',
      'NCCL failure',
      'Cuda failure',
    ],
    unless: /NCCL INFO/,
  },
  {
    example:
      'Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1, OpType=ALLREDUCE) ran for 600012 milliseconds',
    says: ['collective operation timeout', 'Watchdog timeout (', 'watchdog got stuck'],
  },
  {
    example: 'Worker proc VllmWorker-1 died unexpectedly, shutting down executor.',
    says: [
      'died unexpectedly',
      'scheduler is dead',
      'ActorDiedError',
      'ProcessExitedException',
      'Segmentation fault',
      'Fatal Python error',
      'signal SIGSEGV',
      'exit code -',
      'exit code: -',
      'exitcode: -',
    ],
    favours: 'peer-died',
  },
  {
    example: 'Received sigquit from a child process. It usually means the child failed.',
    says: ['Received sigquit', 'Child process unexpectedly failed', 'ChildFailedError'],
  },
  {
    example: 'RuntimeError: Engine core initialization failed. See root cause above.',
    says: [
      'Engine core initialization failed',
      'EngineCore failed to start',
      'EngineDeadError',
      'Engine process failed to start',
      'WorkerProc failed to start',
      'WorkerProc initialization failed',
    ],
  },
  {
    example: 'ray.exceptions.RayTaskError(RuntimeError): ray::Importer.load() (pid=5120, ip=192.0.2.10)',
    says: ['RayTaskError', 'EOFError', 'BrokenPipeError', 'ConnectionResetError', 'ProcessRaisedException'],
  },
];
