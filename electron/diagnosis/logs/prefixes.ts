// What loggers, launchers and container runtimes put before a message. It says who and when, and is never evidence.
import { memoize } from '../../../native-bridge/evidence/values';
import type { Origin } from './line';

const CLOCK = String.raw`\d\d:\d\d:\d\d(?:[.,]\d+)?`;
const DATED = String.raw`\d{4}[-/]\d\d[-/]\d\d[T ]${CLOCK}(?:Z|[+-]\d\d:?\d\d)?`;
const TIME = String.raw`(?<time>${DATED}|\d\d-\d\d ${CLOCK}|\d\d/\d\d/\d{4}-${CLOCK}|${CLOCK}|\d+\.\d{6})`;
const SPELT = String.raw`[A-Z][a-z]{2} [ \d]?\d ${CLOCK}`;
const PARTS = String.raw`(?<parts>(?: ?[A-Z_]{2,9}\d+)+)`;

const prefix = (pattern: string, implies: Origin = {}) => ({ pattern: new RegExp(`^ *(?:${pattern})`), implies });

/** They nest in any order, and the innermost wins. */
const PREFIXES = [
  // [2026-03-10 07:15:20 DP0 TP1]
  prefix(String.raw`\[(?:${TIME} )?${PARTS}\] ?`, { framework: 'sglang' }),
  // (Worker_TP0 pid=285), (VllmWorker rank=1 pid=285), and Ray's (Actor pid=285, ip=192.0.2.10)
  prefix(
    String.raw`\((?<parts>(?:Worker|EngineCore|APIServer|VllmWorker\w*)(?:[_ ][^()]{0,80}?)??)(?: pid=(?<pid>\d+))?\) ?`,
    { framework: 'vllm' },
  ),
  prefix(String.raw`\((?<parts>[^()]{0,80}?)\bpid=(?<pid>\d+)(?:, ip=(?<host>[\w.:]+))?[^()]{0,40}\) ?`),
  // PyTorch puts this before each line of an exception that ends a rank.
  prefix(String.raw`\[rank(?<rank>\d+)\]: `, { level: 'F' }),
  // [rank1]:, torchrun's [default1]:, TensorRT-LLM's [RANK 1], mpirun's [1,1]<stderr>:
  prefix(String.raw`\[(?:rank|Rank|RANK|default)[ =]?(?<rank>\d+)\]:? ?`),
  prefix(String.raw`\[\d+,(?<rank>\d+)\]<std(?:out|err)>: ?`),
  // NCCL's host:pid:tid [device], where twelve hex digits are Docker's host name
  prefix(String.raw`(?<name>[\da-f]{12}):(?<pid>\d+):\d+ \[(?<device>\d+)\] `, { launch: { kind: 'docker' } }),
  prefix(String.raw`(?<host>[\w.-]+):(?<pid>\d+):\d+ \[(?<device>\d+)\] `),
  // UCX's [host:pid :thread], and Open MPI's [host:pid]
  prefix(String.raw`\[(?<host>[\w.-]+):(?<pid>\d+) *:\w+\] `),
  prefix(String.raw`\[(?![\w.-]+\.(?:py|cc?|cpp|cuh?|h|rs|go):)(?<host>[a-z][\w.-]+):(?<pid>\d+)\] `),
  // kubectl logs --prefix, and docker compose logs
  prefix(String.raw`\[pod/(?<name>[\w.-]+)/[\w.-]+\] ?`, { launch: { kind: 'kubernetes' } }),
  prefix(String.raw`(?!\d+[ .-])(?<name>[\w][\w.-]*) +\|(?: |$)`, { launch: { kind: 'compose' } }),
  // syslog and journalctl: Mar 13 09:10:41 host program[pid]:
  prefix(String.raw`(?<time>${SPELT}|${DATED}) [\w.-]+ (?:[\w.@/:-]+\[(?<pid>\d+)\]|kernel): ?`),
  prefix(String.raw`(?<time>${SPELT}) [\w.-]+ [\w.@/-]+: ?`),
  // A time alone: docker logs -t, dmesg, dmesg -T, any logger
  prefix(String.raw`\[ *${TIME}\] ?`),
  prefix(String.raw`\[[A-Z][a-z]{2} (?<time>${SPELT} \d{4})\] `),
  prefix(String.raw`${TIME}(?: [-|])? `),
  // ERROR 05-30 19:59:18 [file.py:870]
  prefix(String.raw`(?<level>DEBUG|INFO|WARNING|ERROR|CRITICAL) ${TIME} (?:\[?[\w./]+:\d+\] ?)?`),
  // torchrun's E1225 12:12:47.274000 28089 site-packages/torch/api.py:1002]
  prefix(String.raw`(?<level>[IWEF])(?<time>\d{4} ${CLOCK}) +(?<pid>\d+) [\w./-]+\.py:\d+\] ?`),
  prefix(String.raw`\[(?:TRT-LLM|(?<level>[IWE]))\] `),
  // srun --label
  prefix(String.raw`(?<rank>\d{1,4}): `),
];

/** The marks of a quoted mail or comment, and the frame that Rich draws. */
const DECORATION = /^ *(?:> ?)+|^ *[│┃] ?/;

const identify = memoize((parts): Origin => {
  const index = (name: string) => new RegExp(`(?<![A-Z]|MOE_)${name}(\\d+)`).exec(parts)?.[1];
  const [tp, dp, pp] = ['TP', 'DP', 'PP'].map(index);
  const rank = /\brank[= ](\d+)/.exec(parts)?.[1] ?? tp ?? pp ?? dp;
  if (rank === undefined) return {};
  const given = Object.entries({ tp, dp, pp }).filter(([, value]) => value !== undefined);
  return {
    rank: Number(rank),
    indices: given.length ? Object.fromEntries(given.map(([name, value]) => [name, Number(value)])) : undefined,
  };
});

const MOST_NESTED = 8;

/** Takes the prefixes off a line. The message keeps its own indentation. */
export function stripPrefixes(line: string, outer: Origin): { message: string; origin: Origin; prefixed: boolean } {
  const origin = { ...outer };
  let message = line.replace(DECORATION, '');
  let depth = 0;
  for (; depth < MOST_NESTED; depth++) {
    const found = PREFIXES.find(({ pattern }) => pattern.test(message));
    const match = found?.pattern.exec(message);
    if (!found || !match) break;
    const { time, parts, pid, rank, device, name, host, level } = match.groups ?? {};
    if (found.implies.launch) origin.launch ??= { ...found.implies.launch, name };
    if (found.implies.framework) origin.framework = found.implies.framework;
    if (time) origin.time = time;
    if (pid) origin.pid = Number(pid);
    if (host) origin.host = host;
    if (level ?? found.implies.level) origin.level = level?.[0] ?? found.implies.level;
    if (parts) Object.assign(origin, identify(parts));
    if (rank) origin.rank = Number(rank);
    if (device && origin.rank === undefined) Object.assign(origin, { rank: Number(device), byDevice: true });
    message = message.slice(match[0].length);
  }
  return { message, origin, prefixed: depth > 0 };
}
