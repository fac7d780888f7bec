import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { limitUnderSglang, parseFileLimits } from '../../../native-bridge/probes/limits';
import { CLI, scratchFolder } from '../../support/cli';

test('limits are read from /proc’s table', () => {
  const table = (row) => `Max processes  63  63  processes\nMax open files            ${row}  files\n`;
  expect(parseFileLimits(table('1024   524288'))).toEqual({ soft: 1024, hard: 524288 });
  expect(parseFileLimits(table('8 unlimited'))).toEqual({ soft: 8, hard: 2 ** 31 - 1 });
  expect(parseFileLimits('')).toBeUndefined();
});

test.each([
  [1024, 524288, 65535],
  [1024, 65535, 65535],
  [1024, 65534, 1024],
  [100000, 524288, 100000],
])('sglang started with limits %i and %i runs under %i', (soft, hard, expected) => {
  expect(limitUnderSglang({ soft, hard })).toBe(expected);
});

test('the shell’s limit is found through npm, which raises its own', () => {
  const cwd = scratchFolder();
  const scripts = { start: `node "${CLI}" exchange --memory host --ranks 2 --json` };
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ scripts }));
  const { stdout } = spawnSync('bash', ['-c', 'ulimit -n 1000; ulimit -Sn 333; npm start --silent; exit $?'], { cwd });
  expect(JSON.parse(stdout).exchange.limits).toMatchObject({ soft: 333, hard: 1000 });
});
