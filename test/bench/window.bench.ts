import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { playWorkstation } from '../../native-bridge/emulator/play';
import { ProcessTable } from '../../native-bridge/probes/jobs/process-table';
import { NO_WINDOW, openWindow } from '../e2e/support/launch';
import { startExchange, verdictOf } from '../e2e/support/screen';
import { type Row, sideBySide } from './harness';

const GOALS = { firstSeconds: 1.5, idlePercent: 3, delayMs: 200 };
/** By then the demo's leak has been flagged, and each process has collected the garbage of its start. */
const SETTLE_MS = 45_000;
const IDLE_MS = 60_000;

async function inWindow(options, measure) {
  const window = await openWindow(options);
  return measure(window).finally(window.close);
}

/** From the creation of Electron's process to the first frame that has `selector` in it. */
const secondsUntil = (selector, options) =>
  inWindow(options, async ({ page, app }) => {
    await page.waitForLoadState('domcontentloaded');
    const shownAt = await page.evaluate(async (wanted) => {
      do await new Promise(requestAnimationFrame);
      while (!document.querySelector(wanted));
      return Date.now();
    }, selector);
    const startedAt = await app.evaluate(() => performance.timeOrigin);
    return (shownAt - startedAt) / 1000;
  });

/** With the children that they have reaped, so that a short-lived worker counts too. */
function cpuMsUnder(root) {
  const pids = new Set([root, ...new ProcessTable(root).scan().map(({ pid }) => pid)]);
  const ticks = [...pids].flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ').slice(11, 15),
  );
  return ticks.reduce((sum, count) => sum + Number(count) * 10, 0);
}

async function idlePercent({ page, pid }) {
  await verdictOf(page).waitFor();
  await sleep(SETTLE_MS);
  const before = cpuMsUnder(pid);
  await sleep(IDLE_MS);
  return ((cpuMsUnder(pid) - before) / IDLE_MS) * 100;
}

/** Twenty times a second, what a click on Cancel would wait for: the page's turn, the engine's answer and a frame. */
async function delaysDuringExchange({ page }) {
  await startExchange(page, { Ranks: 64 });
  const delays = await page.evaluate(async () => {
    const seen = [];
    while (document.querySelector('progress')) {
      const due = performance.now() + 50;
      await new Promise((resolve) => setTimeout(resolve, 50));
      await window.ipcscope.call('app.info', null);
      await new Promise(requestAnimationFrame);
      seen.push(performance.now() - due);
    }
    return seen;
  });
  const verdict = await verdictOf(page).innerText();
  if (!verdict.startsWith('Healthy')) throw new Error(`the exchange failed: ${verdict}`);
  return delays.sort((a, b) => a - b);
}

export default async function (): Promise<Row[]> {
  if (NO_WINDOW) throw new Error(NO_WINDOW);
  const workstation = playWorkstation('nvswitch-8');
  const first = await sideBySide(
    {
      'the verdict, with no driver': () => secondsUntil('[aria-label=Verdict]', {}),
      'the topology of 8 emulated GPUs': () => secondsUntil('[data-kind=gpu]', { env: workstation.env }),
    },
    3,
  ).finally(workstation.dispose);
  const idle = await inWindow({ args: ['--demo=nvswitch-8'] }, idlePercent);
  const delays = await inWindow({}, delaysDuringExchange);
  const usual = delays[Math.floor(delays.length * 0.95)];
  return [
    ...Object.entries(first).map(([screen, seconds]) => ({
      work: `the window, from start to ${screen}`,
      ours: `${seconds.toFixed(2)} s`,
      goal: `under ${GOALS.firstSeconds} s`,
      met: seconds < GOALS.firstSeconds,
    })),
    {
      work: 'the window idle on the 8-GPU demo, CPU of all its processes and the stand-in ranks',
      ours: `${idle.toFixed(1)}% of a core`,
      goal: `under ${GOALS.idlePercent}%`,
      met: idle < GOALS.idlePercent,
    },
    {
      work: 'the window during a 64-rank exchange, from input to engine to frame',
      ours: `${Math.round(usual)} ms at the 95th percentile, ${Math.round(delays.at(-1))} ms at worst`,
      goal: `95% under ${GOALS.delayMs} ms`,
      met: usual < GOALS.delayMs,
    },
  ];
}
