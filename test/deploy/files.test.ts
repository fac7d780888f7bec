import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/cli';
import { programOrSkip } from '../support/find-program';

function promtool(context, ...args) {
  const run = spawnSync(programOrSkip(context, 'promtool', 'prometheus/usr/bin'), args, { encoding: 'utf8' });
  expect(run.status, run.stdout + run.stderr).toBe(0);
}

test('promtool passes the example configuration and the rules', (context) => {
  promtool(context, 'check', 'config', 'deploy/prometheus/prometheus.yml');
});

test('every alert has a case, and passes it', (context) => {
  const cases = 'test/deploy/rules.promtool.yml';
  const alertsIn = (file) => new Set(readFileSync(file, 'utf8').match(/Ipcscope\w+/g));
  expect(alertsIn(cases)).toEqual(alertsIn('deploy/prometheus/ipcscope.rules.yml'));
  promtool(context, 'test', 'rules', cases);
});

test('every query of the dashboard is valid PromQL', (context) => {
  const { panels } = JSON.parse(readFileSync('deploy/grafana/ipcscope.json', 'utf8'));
  const rules = panels.flatMap(({ id, targets }) =>
    targets.map(({ expr }) => ({ record: `panel:${id}`, expr: expr.replace('$__rate_interval', '5m') })),
  );
  const file = join(scratchFolder(), 'queries.yml');
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  promtool(context, 'check', 'rules', file);
});

test('systemd accepts the unit', (context) => {
  const analyze = programOrSkip(context, 'systemd-analyze');
  const run = spawnSync(analyze, ['verify', 'deploy/systemd/ipcscope@.service'], { encoding: 'utf8' });
  expect(run).toMatchObject({ status: 0, stderr: expect.not.stringContaining('ipcscope') });
});
