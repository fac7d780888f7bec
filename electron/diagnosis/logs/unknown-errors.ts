// Errors that neither a signature nor the table of calls knows. None of them is ever taken for health.
import type { Entry } from './entry';
import type { ParsedLine } from './line';

export const FAILS =
  /\b(errors?(?!\s*[=:]\s*(0|none)\b)|fatal|fail(s|ed|ure)?|abort(ed|ing)|panic(ked)?|unable to|could ?n[o']t|cannot|can't|non-zero status|Read -1)\b|\wError\b|_ERROR\b/i;

/** Spaces pad the short ones to the least length of a keyword. The search of a large log ignores them. */
export const FAILURE_KEYWORDS = [
  ...[' failed', 'failure', ' error ', 'Exception', ' fatal ', 'aborted', 'aborting', 'panicked', 'unable to'],
  ...['could not', 'cannot ', 'non-zero status', 'Read -1,', 'NCCL WARN', 'crashed', ' killed', 'segfault'],
  ...['assertion', 'deadlock'],
];

const FAILS_PLAINLY =
  /\b(error(?![ -](rate|count|bar|bound|handl)|\s*[=:]\s*(0|none|[\d.]+e-)\b)|fatal|failed|failure|fault|segfault|panic(ked)?|abort(ed|ing)|killed|crashed|died|assertion|timed out|deadlock|non-zero status)\b|\w(Error|Exception)[:(]/i;
/** Words that mean trouble only beside those of the GPU or of sharing. */
const TROUBLE =
  /\b(denied|refused|invalid|illegal|unsupported|not (supported|permitted|accessible|reachable)|unreachable|mismatch|corrupt\w*|lost|stuck|hung|timeout(?![\w=(]|:? ?\d))\b/i;
const ALL_WELL =
  /\b(0|no|without) (errors?|failed|failures?)\b|failed\W{1,3}0\b|error_file|-W[\w=-]*error|\bignor|\bXid \(.*\): 45\b/i;

const ABOUT_SHARING =
  /(\b|_|[a-z](?=Ipc))(ipc|p2p|shm|psm|vmm|nvls|imex|mnnvl|ucx|uc[pt]|cma|smcuda|vader)(\b|_|(?<=Ipc))|peer.(to.peer|access|mem)|shared.?mem|symm(etric)?.?mem|shareable|nvshmem|nccl|rccl|nvlink|multicast|\bfabric|deep.?ep|nixl|mooncake|all.?reduce|ancdata|ancillary|SCM_RIGHTS|descriptor|\bhandles?\b|\bfds?\b|cuMem/i;
const ABOUT_GPU =
  /\b(cuda|cudart|hip|rocm|hsa|nvml)\b|\b(cuda|cu|hip)(Error|Ctx|Mem|Ipc|Device|Stream|Event)|CUDA_|CUresult/i;

/** Code that moves data between processes. Whatever it raises may be about sharing. */
const SHARING_CODE =
  /^File ".*(multiprocessing\/(reduction|connection|queues|resource_sharer|shared_memory)|distributed\/|communicator|kv_transfer|disaggregation|nixl|mooncake|lmcache|deep_ep|\/comm\/|ipc|shm|vmm|ucx|mpi4py)/i;
const LIBRARY_CODE = /-packages\/|\/lib\/python|\/(sglang|vllm|torch|ray|deepspeed)\//;

const BUG_IN_CODE = /^[\w.]*\b(Type|Attribute|Name|UnboundLocal|Import|ModuleNotFound|Syntax|Indentation)Error\b/;
const ORDINARY_TYPE =
  /^[\w.]*\b(Value|Key|Index|Lookup|Assertion|ZeroDivision|Overflow|Recursion|NotImplemented|FileNotFound|FileExists|IsADirectory|NotADirectory|Permission|Unicode\w*|\w*Decode|\w*Validation|\w*Parser?|Argument\w*|HTTP|Safetensor)Error\b/;
const NO_FAILURE = /^(SystemExit|GeneratorExit|[\w.]*CancelledError)/;

export const isBugInCode = (text: string): boolean => BUG_IN_CODE.test(text);

const LEVEL =
  /^\W{0,2}(?:(?<glog>[IWEF])\d{3,4} |[IW](?= ))|\b(?<word>DEBUG|INFO|NOTE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b|(?<python>[Ww]arn)(?:ing)?[:\]>]|level=(?<field>\w)/;

/** Whether the program itself marks the line as less than an error. */
export function isNotice({ message, origin }: Pick<ParsedLine, 'message' | 'origin'>): boolean {
  const found = LEVEL.exec(message.slice(0, 200));
  const { glog, word, python, field } = found?.groups ?? {};
  const level = origin.level ?? glog ?? word ?? python ?? field ?? found?.[0].at(-1) ?? 'E';
  // NCCL has no level above its warning, and fails after it.
  return 'DINW'.includes(level.charAt(0).toUpperCase()) && !message.includes('NCCL WARN');
}

const unknown = (kind: Entry['kind']): Entry => ({ kind, signature: {} });
export const UNKNOWN_SHARING_ERROR = unknown('unknown');
const UNKNOWN_ERROR = unknown('unknown');
export const VAGUE_ERROR = unknown('vague');
export const SHARING_WARNING = unknown('vague');

export const ORDINARY_EXCEPTION: Entry = { kind: 'ordinary', cause: 'not-ipc', signature: { confidence: 'likely' } };

function classOfException({ message, above }: ParsedLine): Entry {
  const innermost = above.reduce((last, line, index) => (line.startsWith('File "') ? index : last), -1);
  const [frame = '', source = ''] = innermost < 0 ? [] : above.slice(innermost);
  // A path or a name in quotes is the user's data.
  const words = message.replace(/(['"])\S*\1/g, '');
  if (isBugInCode(message) && !ABOUT_SHARING.test(message)) return ORDINARY_EXCEPTION;
  if (ABOUT_SHARING.test(words) || (SHARING_CODE.test(frame) && LIBRARY_CODE.test(frame))) return UNKNOWN_SHARING_ERROR;
  if (ABOUT_GPU.test(words) && /(cuda|hip)\W{0,2}(\w+ )?(error|fail)|CUresult/i.test(words)) return UNKNOWN_ERROR;
  const ownCode = frame && !LIBRARY_CODE.test(frame) && (/^raise\b/.test(source) || frame.startsWith('File "<s'));
  return ownCode || ORDINARY_TYPE.test(message) ? ORDINARY_EXCEPTION : UNKNOWN_ERROR;
}

export function unknownErrorIn(line: ParsedLine): Entry | undefined {
  const { message, shape, origin } = line;
  if (shape === 'exception') {
    const noticed = origin.level !== undefined && isNotice(line);
    return NO_FAILURE.test(message) || noticed ? undefined : classOfException(line);
  }
  // A traceback is judged by its exception, which may be only a Ctrl-C.
  if (shape === 'header') return undefined;

  const marked = 'ECF'.includes(origin.level ?? '-') || message.includes('NCCL WARN');
  const plainly = FAILS_PLAINLY.test(message);
  const fails = plainly || FAILS.test(message);
  if (!(marked || fails || TROUBLE.test(message)) || ALL_WELL.test(message)) return undefined;
  const aboutSharing = ABOUT_SHARING.test(message);
  if (isNotice(line)) {
    const informs = 'ID'.includes(origin.level ?? '-') || /\b(INFO|DEBUG|NOTE)\b|to import/.test(message);
    return aboutSharing && fails && !informs ? SHARING_WARNING : undefined;
  }
  if (aboutSharing) return fails ? UNKNOWN_SHARING_ERROR : SHARING_WARNING;
  if (ABOUT_GPU.test(message)) return plainly ? UNKNOWN_ERROR : VAGUE_ERROR;
  return marked || plainly ? VAGUE_ERROR : undefined;
}
