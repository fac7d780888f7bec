// Lines that show a job's progress.
import type { ParsedLine } from './line';

/** `setup`: a step of its start. `work`: it serves or computes. `finish`: it has done its work. */
export type Progress = 'setup' | 'work' | 'finish';

const STARTS = ['server_args=', 'non-default args', 'API server version', 'Init torch distributed begin'];
export const START_KEYWORDS = [...STARTS, 'NCCL version', 'startup complete', 'fired up'];
const START = new RegExp(String.raw`${STARTS.join('|')}|^NCCL version \d|^(\S*[$#]|\+) (python|torchrun|vllm|mpirun)`);

/** Whether a job starts here, perhaps after another in the same log. */
export const isStart = ({ message }: ParsedLine): boolean => START.test(message.slice(0, 200));

const SETUP =
  /distributed ends|is assigned as|reading GPU P2P|reduce is disabled|load(ing|ed)? (\w+ )?(model|weight|safetensors|checkpoint|shards)|model loading|KV cache(?! usage)|Captur|compil|warm-?up/i;
const FINISH =
  /Destroy COMPLETE|Avg bus bandwidth|^PASS\b|\d+ passed|^\W*(all )?(done|finished|success)\W*$|\b(training|job|run|inference|evaluation|benchmark|tests?) (is |has |was )?(done|finished|completed?|passed)|\b(results?|outputs?|chunks) (written|saved)|is successful|Successfully built|exit(ed with)?[ _]code\W{1,3}0\b/i;
const WORK =
  /startup complete|fired up|Uvicorn running|(Decode|Prefill) batch|throughput|"POST [^"]*" 2\d\d|values : 0|^[\d. ]+ \w+ .*(\d+\.\d+ +){2}|[1-9]\d?0?%\||\d(it\/s|s\/it)|\b(epoch|loss|step|iter|iteration)\b\W{1,3}\d|\d steps\b/i;
const SOME_STEP = /HTTP\/1|(\d+\.\d+ +){2}|\b(epoch|loss|step|passed|finished|completed|success\w*)\b/i;
const NO_PROGRESS =
  /NCCL INFO(?!.*Destroy COMPLETE)|waiting(?!: \d)|\bnot\b|never|No available|" 5\d\d|"GET \/|^#.*warmup|\b(hang|stuck)|\?it\/s|shutdown|server process|last completed/i;

export function progressIn({ message, shape }: ParsedLine): Progress | undefined {
  if (shape !== 'text') return undefined;
  const text = message.slice(0, 400);
  if (NO_PROGRESS.test(text)) return undefined;
  if (SETUP.test(text)) return 'setup';
  if (FINISH.test(text)) return 'finish';
  if (WORK.test(text)) return 'work';
  return SOME_STEP.test(text) ? 'setup' : undefined;
}
