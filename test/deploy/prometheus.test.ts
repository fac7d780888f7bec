import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder, startCli } from '../support/cli';
import { programOrSkip } from '../support/find-program';
import { scratchHistory } from '../support/scratch-history';
import { createStage, sglangJob } from '../support/stand-ins';
import { workstationForTest } from '../support/workstation';

async function freeAddress() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return `127.0.0.1:${port}`;
}

/** One machine of the fleet: its own GPUs, its own job, and an `ipcscope serve` that sees only those. */
async function startHost() {
  const stage = createStage();
  onTestFinished(stage.stop);
  const job = await stage.start(sglangJob(2, () => ({ code: 'limit_fds(1024)' })));
  const address = await freeAddress();
  const env = { ...workstationForTest('pcie-4').env, ...scratchHistory().env, IPCSCOPE_WATCH_PID: String(job.pid) };
  startCli(['serve', '--port', '0', '--metrics-address', address], { env });
  await expect.poll(async () => (await fetch(`http://${address}/metrics`)).text()).toContain('rank_headroom');
  return { address, ranks: job.children };
}

async function startPrometheus(program, targets) {
  const folder = scratchFolder();
  const configuration = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [resolve('deploy/prometheus/ipcscope.rules.yml')],
    scrape_configs: [{ job_name: 'ipcscope', static_configs: [{ targets }] }],
  };
  writeFileSync(join(folder, 'prometheus.yml'), JSON.stringify(configuration));
  const address = await freeAddress();
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  const server = spawn(program, flags, { cwd: folder, stdio: 'ignore' });
  const closed = once(server, 'close');
  onTestFinished(() => (server.kill('SIGKILL'), closed));
  return async (query) => {
    const answer = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`);
    return (await answer.json()).data.result.map(({ metric }) => metric);
  };
}

test('Prometheus scrapes two hosts, and alerts on only the one with a leaking rank', async (context) => {
  const [prometheus, promtool] = ['prometheus', 'promtool'].map((name) =>
    programOrSkip(context, name, 'prometheus/usr/bin'),
  );
  const [healthy, leaking] = [await startHost(), await startHost()];
  const query = await startPrometheus(prometheus, [healthy.address, leaking.address]);
  await expect.poll(() => query('ipcscope_rank_headroom_fds'), { timeout: 60_000 }).toHaveLength(4);
  expect(await query('ALERTS')).toEqual([]);

  async function leakAndLook() {
    await leaking.ranks[1].run('len(held) < 950 and open_fds(10)');
    return query('ALERTS{alertstate="firing"}');
  }
  await expect
    .poll(leakAndLook, { interval: 250, timeout: 60_000 })
    .toMatchObject([{ alertname: 'IpcscopeRankRunningOutOfFds', instance: leaking.address }]);
  expect(await query(`ALERTS{instance="${healthy.address}"}`)).toEqual([]);
  expect(await query('bottomk(1, ipcscope_rank_headroom_fds)')).toMatchObject([
    { instance: leaking.address, rank: '1' },
  ]);

  const input = await (await fetch(`http://${leaking.address}/metrics`)).text();
  expect(spawnSync(promtool, ['check', 'metrics'], { input }).status).toBe(0);
  const others = await Promise.all(['/', '/index.html'].map((path) => fetch(`http://${leaking.address}${path}`)));
  expect(others.map(({ status }) => status)).toEqual([404, 404]);
}, 240_000);
