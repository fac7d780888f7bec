import { type Cause, giveContainerGpus, look, setContainer } from '../cause';

export default {
  title: 'The two processes are in different PID namespaces',
  explanation:
    'A CUDA IPC handle names its exporter by pid. In another container that pid means something else, often the importer itself, so opening the handle fails. UCX then silently falls back to TCP.',
  inOwnTests: 'impossible',
  shownBy: 'job-start',
  nextTest:
    'Run `readlink /proc/self/ns/pid` where each process runs: different answers confirm it. A process that opens its own handle gets the same error.',
  fixes: [
    look('Compare the ranks’ namespaces', 'ipcscope status'),
    setContainer(
      'Put both in one PID namespace (PEER is the other one)',
      'Each can see and signal the other’s processes. In Kubernetes both must be in one pod.',
      { docker: '--pid container:PEER', compose: ['pid: "service:PEER"'], kubernetes: ['shareProcessNamespace: true'] },
    ),
    giveContainerGpus,
  ],
  verify: 'live',
  sources: ['vllm-project/vllm/pull/55906'],
} satisfies Cause;
