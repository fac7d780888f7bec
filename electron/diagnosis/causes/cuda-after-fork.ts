import { type Cause, frameworkOf, programStep, setEnvironment, snippetStep } from '../cause';

const SPAWN_COST = 'Each child imports the main script again, so its work must be under `if __name__ == "__main__"`.';

export default {
  title: 'A process was forked after CUDA had started',
  explanation:
    'A forked child inherits its parent’s CUDA state and cannot use it, so it can neither reach the GPU nor open a shared tensor. Children that need CUDA must be spawned, or forked before the parent first touches it.',
  inOwnTests: 'impossible',
  signatures: [
    {
      example: 'RuntimeError: Cannot re-initialize CUDA in forked subprocess.',
      says: ['in forked subprocess'],
      confidence: 'confirmed',
    },
    {
      example:
        '  File "torch/utils/data/_utils/worker.py", line 351, in _worker_loop\nRuntimeError: CUDA error: initialization error',
      says: ['initialization error', 'InitializationError', 'NOT_INITIALIZED'],
      cuda: [3],
      within: /_worker_loop|DataLoader worker|ForkProcess|ForkPoolWorker|multiprocessing\/(pool|process)\.py/,
    },
  ],
  nextTest: 'Start the children with the spawn method. If the error disappears, this was the cause.',
  fixes: [
    (situation) =>
      frameworkOf(situation) === 'vllm' &&
      setEnvironment('Have vLLM spawn its workers', SPAWN_COST, { VLLM_WORKER_MULTIPROC_METHOD: 'spawn' }),
    snippetStep('Spawn the children', SPAWN_COST, 'the main script, before it starts a process', [
      'import torch.multiprocessing as mp',
      'if __name__ == "__main__":',
      '    mp.set_start_method("spawn")',
    ]),
    programStep('Or keep CUDA out of the children: have a DataLoader’s workers return CPU tensors'),
  ],
} satisfies Cause;
