// What is known of a job: whether it is sglang or vLLM, its version, and what its flags and variables select.
import type { Package, Situation } from '../suspicion';
import { fixesFor, type Steps } from './steps';

type Server = 'sglang' | 'vllm';

const STARTS: Record<Server, RegExp> = {
  sglang: /(^|[\0/])sglang(\.launch_server|\/launch_server\.py|\0serve)(\0|$)/,
  vllm: /(^|[\0/])vllm(\0serve|[./]entrypoints[./][\w./]+)(\0|$)/,
};

/** The server whose flags this command takes. A script that starts one takes none of them. */
const serverOf = (command: string[] = []): Server | undefined =>
  (['sglang', 'vllm'] as const).find((server) => STARTS[server].test(command.join('\0')));

export const serverCommand = ({ command }: Situation): string[] | undefined =>
  serverOf(command) ? command : undefined;

/** vLLM accepts underscores in a flag's name. */
const nameOf = (word: string) => (word.split('=')[0] ?? '').replaceAll('_', '-');

export const hasFlag = (command: string[] | undefined, flag: string): boolean =>
  command?.some((word) => nameOf(word) === nameOf(flag)) ?? false;

export function flagValue(command: string[], flag: string): string | undefined {
  const at = command.map(nameOf).lastIndexOf(nameOf(flag));
  const word = command[at];
  return word && (word.includes('=') ? word.slice(word.indexOf('=') + 1) : command[at + 1]);
}

/** `switches` take no value, and `options` take one. */
export function withoutFlags(command: string[], switches: string[], options: string[] = []): string[] {
  const isAmong = (flags: string[], word = '') => flags.some((flag) => hasFlag([word], flag));
  return command.filter((word, index) => {
    const before = command[index - 1];
    return !isAmong([...switches, ...options], word) && !(isAmong(options, before) && !before?.includes('='));
  });
}

const NAMES = { sglang: 'sglang', vllm: 'vLLM' };

export const frameworkOf = ({ framework, command }: Situation): Situation['framework'] =>
  serverOf(command) ?? framework;

/** Whether the job is this server, or may be. */
export const mayBe = (situation: Situation, server: Server) => (frameworkOf(situation) ?? server) === server;

/** Steps that apply only to this server. Their titles name it, unless the job is known to be that one. */
export function forServer(server: Server, steps: Steps): Steps {
  const named = (title: string) => `In ${NAMES[server]}, ${title.charAt(0).toLowerCase()}${title.slice(1)}`;
  return (situation) =>
    frameworkOf(situation)
      ? mayBe(situation, server) && steps
      : fixesFor(steps, situation).map((fix) => ({ ...fix, title: named(fix.title) }));
}

/** For an error that only this server's code raises. */
export function assuming(server: Server, steps: Steps): Steps {
  return (situation) => fixesFor(steps, { ...situation, framework: situation.framework ?? server });
}

const numbersOf = (version: string) => (/^v?(\d+(?:\.\d+)*)/.exec(version)?.[1] ?? '').split('.').map(Number);

/** Whether the installed package is this release or a later one. Undefined where its version does not tell. */
export function hasRelease({ versions }: Situation, name: Package, release: string): boolean | undefined {
  const version = versions?.[name];
  // A build from source without its tags calls itself 0.0.0 or 0.1.devN, however new it is.
  if (!version || !/^v?\d+\.\d/.test(version) || /^v?0\.(0\.0|1\.dev)/.test(version)) return undefined;
  const installed = numbersOf(version);
  const difference = numbersOf(release)
    .map((number, index) => (installed[index] ?? 0) - number)
    .find((each) => each !== 0);
  if (difference !== undefined) return difference > 0;
  // A development build comes before the release that it is named after.
  return /^v?[\d.]+(dev|a)\d/.test(version) ? undefined : true;
}

type Variables = Record<string, string | undefined>;

export const ALLOCATOR_VARIABLES = ['PYTORCH_CUDA_ALLOC_CONF', 'PYTORCH_ALLOC_CONF'];

/** Each NAME=VALUE that turns expandable segments on. */
export const expandableSettings = (environment: Variables = {}): string[] =>
  ALLOCATOR_VARIABLES.map((name) => `${name}=${environment[name] ?? ''}`).filter((setting) =>
    /\bexpandable_segments\s*:\s*True\b/.test(setting),
  );

/** The NAME=VALUE that selects sglang's custom all-reduce v1, which supports only legacy IPC. */
export const firstAllReduceSetting = ({ SGLANG_OPT_USE_CUSTOM_ALL_REDUCE_V2: value = '' }: Variables) =>
  /^(0|false)$/i.test(value) ? `SGLANG_OPT_USE_CUSTOM_ALL_REDUCE_V2=${value}` : undefined;
