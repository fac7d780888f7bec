import { uptime } from 'node:os';
import type { Build } from '../../evidence/builds';
import type { Reading } from '../../evidence/reading';
import { attempt, ok, unread } from '../../evidence/values';
import { TICKS_PER_SECOND } from '../jobs/proc-files';
import { openWithAncestors, Process } from '../jobs/process';
import { readExchangeModule } from './exchange-module';
import { findPackage } from './find-package';
import { type Interpreter, interpreterOf } from './interpreter';
import { matchesRecord, readVersion } from './metadata';

/** A process's start time is known only roughly. */
const CLOCK_SLACK_MS = 2000;
const MOST_CACHED = 512;

function inspect(interpreter: Interpreter, startedAt?: number): Reading<Build> {
  const { files } = interpreter;
  const found = findPackage(interpreter);
  if (!found) return unread('unsupported', 'sglang is not installed there');
  const exchange = readExchangeModule(files, found.location);
  const noCode = unread('unsupported', 'this build has no code that exchanges fds');
  // An installer may keep a file's old mtime, but cannot keep its ctime.
  const isNewer = (path: string) => (files.stat(path)?.ctimeMs ?? 0) > (startedAt ?? Infinity) + CLOCK_SLACK_MS;
  return ok({
    version: readVersion(files, found),
    location: found.location,
    editable: found.editable,
    module: exchange ? ok(exchange.module) : noCode,
    matchesRecord: exchange ? matchesRecord(files, found, exchange.paths) : noCode,
    ...(exchange?.paths.some(isNewer) && { changedSinceStart: true }),
  });
}

/** The sglang that an interpreter would import. None of the environment's code runs, not even the interpreter. */
export function readBuild(interpreter: Interpreter, startedAt?: number): Reading<Build> {
  const read = attempt(() => inspect(interpreter, startedAt));
  return read.state === 'ok' ? read.value : read;
}

/** What is on disk now for a live process, seen through its own root. */
export function inspectProcess(pid: number): { interpreter?: Interpreter; build: Reading<Build> } {
  const rank = openWithAncestors(pid);
  if (!rank || rank.gone) return { build: unread('failed', `process ${pid} has exited`) };
  const interpreter = attempt(() => interpreterOf(rank));
  if (interpreter.state !== 'ok') return { build: interpreter };
  const startedAt = Date.now() - uptime() * 1000 + (rank.stat.startTicks * 1000) / TICKS_PER_SECOND;
  return { interpreter: interpreter.value, build: readBuild(interpreter.value, startedAt) };
}

const cache = new Map<number, { key: string; build: Reading<Build> }>();

/** Read once for each process, since it keeps running the code that it loaded. The answer is kept after it exits. */
export function readBuildOfProcess(pid: number): Reading<Build> {
  const key = Process.open(pid)?.key;
  const cached = cache.get(pid);
  if (cached && (key === undefined || key === cached.key)) return cached.build;

  const { build } = inspectProcess(pid);
  if (key !== undefined && build.state !== 'failed') cache.set(pid, { key, build });
  for (const oldest of cache.keys()) if (cache.size > MOST_CACHED) cache.delete(oldest);
  return build;
}
