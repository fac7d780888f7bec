import { type Cause, customAllReduceOff, snippetStep, testPairs } from '../cause';

export default {
  title: 'The driver refuses an IPC handle although peer access is advertised',
  explanation:
    'cudaIpcOpenMemHandle answers “invalid device” for a pair of GPUs that reports peer access. The reason is not known, and only a real export and open between two processes shows it.',
  nextTest: '`ipcscope exchange --transport legacy-ipc` opens such a handle with every GPU visible.',
  fixes: [
    testPairs,
    ({ framework }) =>
      framework !== 'sglang' &&
      framework !== 'vllm' &&
      snippetStep(
        'In TensorRT-LLM, use NCCL for all-reduce',
        'Small batches decode somewhat more slowly.',
        'the file given to --extra_llm_api_options',
        ['allreduce_strategy: NCCL'],
      ),
    customAllReduceOff,
  ],
  verify: 'pairs',
  sources: ['NVIDIA/TensorRT-LLM/pull/17034'],
} satisfies Cause;
