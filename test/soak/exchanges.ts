import { deepEqual, ok } from 'node:assert';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { startEngine } from '../../electron/engine/engine';
import { playWorkstation } from '../../native-bridge/emulator/play';
import { FAULT_NAMES } from '../../native-bridge/evidence/constants';
import { TRANSPORTS } from '../../native-bridge/evidence/transports';
import { attempt } from '../../native-bridge/evidence/values';
import { FAULTS } from '../support/faults';
import { childrenOf, procFile } from '../support/processes';
import { mebibytes, MOST_GROWTH, usage } from './usage';

const HUNG_MS = 60_000;

const shape = { ranks: fc.integer({ min: 2, max: 4 }), handles: fc.integer({ min: 1, max: 6 }), victim: fc.nat() };
const place = fc.constantFrom(
  ...TRANSPORTS.map((transport) => ({ memory: 'gpu', transport })),
  ...['posix-fd', 'pidfd'].map((transport) => ({ memory: 'host', transport })),
);
const trials = fc.oneof(
  fc.record({ ...shape, fault: fc.constantFrom(...FAULT_NAMES), memory: fc.constantFrom('host', 'gpu') }),
  fc.record({ ...shape, place, act: fc.constantFrom('kill', 'kill', 'kill', 'cancel', 'none'), afterMs: fc.nat(200) }),
);

const rankProcesses = () => childrenOf(process.pid).filter((pid) => procFile(pid, 'cmdline').includes('rank.cjs'));

/** Runs one trial. Returns what came of it, and throws if that is not what was done to it. */
async function runTrial(engine, { ranks, handles, victim, fault, memory, place, act, afterMs }) {
  const request = fault
    ? {
        ranks,
        handles,
        memory,
        fault: { name: fault, rank: victim % ranks },
        timeoutSeconds: fault === 'stall' ? 1 : 10,
      }
    : { ranks, handles, ...place };
  let [over, killed] = [false, undefined];
  const running = engine.call('exchange.run', request).finally(() => (over = true));
  if (act === 'kill' || act === 'cancel') {
    let pids;
    while (!over && (pids = rankProcesses()).length < ranks) await sleep(2);
    await Promise.race([running, sleep(afterMs)]);
    if (act === 'cancel') await engine.call('test.cancel', null);
    else if (!over) attempt(() => process.kill((killed = pids[victim % ranks]), 'SIGKILL'));
  }
  const reply = await Promise.race([running, sleep(HUNG_MS, { message: 'it hung' }, { ref: false })]);
  ok(reply.ok, reply.message);

  const { verdict, findings, exchange } = reply.value;
  const blamed = findings.map(({ cause, ranks: named }) => [cause, named.at(-1)]);
  const said = JSON.stringify({ blamed, errors: exchange?.errors });
  // A kill or a cancel may come too late to matter.
  if (!fault && verdict === 'healthy')
    return (ok(exchange.transfers.verified === ranks * (ranks - 1) * handles), 'passed');
  if (act === 'cancel') return (deepEqual([verdict, blamed], ['unknown', []], said), 'cancelled');
  // A rank that dies before it has started says nothing about the host.
  if (killed && !exchange) return (deepEqual([verdict, blamed], ['unknown', []], said), 'killed at start');
  const expected = fault
    ? [FAULTS[fault].cause, victim % ranks]
    : ['peer-died', exchange.ranks.findIndex(({ pid }) => pid === killed)];
  deepEqual(blamed, [expected], said);
  return fault ? 'faults named' : 'kills named';
}

/** Exchanges with random faults, kills and cancels, from one engine that must not grow. */
export default async function exchanges(count = 1000) {
  const workstation = playWorkstation('nvswitch-8');
  const TMPDIR = mkdtempSync(join(tmpdir(), 'ipcscope-soak-'));
  const engine = await startEngine({ env: { ...workstation.env, TMPDIR } });
  const outcomes = {};
  const wrong = [];
  try {
    let settled;
    for (const [index, trial] of fc.sample(trials, { seed: 1000, numRuns: count, unbiased: true }).entries()) {
      const outcome = await runTrial(engine, trial).catch((error) => {
        wrong.push(`${JSON.stringify(trial)}: ${error.message}`);
        return 'wrong';
      });
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
      deepEqual([rankProcesses(), readdirSync(TMPDIR)], [[], []], `left behind by ${JSON.stringify(trial)}`);
      if (index === Math.floor(count / 5)) settled = usage();
    }
    const last = usage();
    const figures = `${count} exchanges ${JSON.stringify(outcomes)}; memory ${mebibytes(settled)} after a fifth and ${mebibytes(last)} at the end; fds ${settled.fds} and ${last.fds}`;
    ok(wrong.length === 0, [figures, ...wrong].join('\n'));
    ok(last.bytes - settled.bytes <= MOST_GROWTH && last.fds <= settled.fds, `the engine grew: ${figures}`);
    return figures;
  } finally {
    await engine.close();
    workstation.dispose();
    rmSync(TMPDIR, { recursive: true, force: true });
  }
}
