import { type Cause, jobStep, setEnvironment } from '../cause';

export default {
  title: 'A process has no permission to read its peer’s memory or fds',
  explanation:
    'UCX and Open MPI reach a peer on the same host through /proc/PID/fd and process_vm_readv. Both need permission to ptrace that peer, which a rank lacks in another user namespace, or in a container without CAP_SYS_PTRACE.',
  inLogs: 'optional',
  nextTest: 'Run `readlink /proc/self/ns/user` where each rank runs: different answers confirm it.',
  fixes: [
    setEnvironment('Have UCX open shared memory by its name', 'A killed job may leave files in /dev/shm.', {
      UCX_POSIX_USE_PROC_LINK: 'n',
    }),
    setEnvironment('Have Open MPI 4 copy through shared memory', 'Large messages on the host are copied twice.', {
      OMPI_MCA_btl_vader_single_copy_mechanism: 'none',
    }),
    jobStep('Or start all of a host’s ranks in one container', 'They are no longer isolated from each other.'),
  ],
  sources: ['openucx/ucx/pull/4511'],
} satisfies Cause;
