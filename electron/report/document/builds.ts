import type { Environment } from '../../../native-bridge/evidence/builds';
import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import { code, list, type Maybe, table } from '../../present/blocks';
import { type Cell, literal, toned } from '../../present/cells';
import { NONE, numbered, shown } from './wording';

function buildCells({ build }: Environment): Cell[] {
  if (build.state !== 'ok') return [toned(build.state, 'muted'), NONE, NONE, build.reason];
  const { version, module, matchesRecord, location, editable } = build.value;
  return [
    `${version ?? 'unknown'}${editable ? ' (editable)' : ''}`,
    shown(module, ({ fingerprint }) => literal(fingerprint)),
    shown(matchesRecord, (matches) => (matches ? 'as installed' : toned('modified', 'warning'))),
    literal(location),
  ];
}

/** "ranks 0, 2", or the interpreters as they were named. */
export const ownersOf = (environments: Environment[]): string =>
  numbered(
    'rank',
    environments.flatMap(({ rank }) => rank ?? []),
  ) || environments.map(({ label }) => label).join(', ');

/** One row for each build, so that the odd rank of 64 stands out. */
const buildRows = (environments: Environment[]): Cell[][] =>
  groupBy(environments, (one) => JSON.stringify([one.job, buildCells(one)])).map(([, alike]) => [
    ownersOf(alike),
    ...buildCells(alike[0]),
  ]);

function testLines({ label, test }: Environment): string[] {
  if (test?.state !== 'ok') return test ? [`${label} was not tested: ${test.reason}`] : [];
  return Object.entries(test.value).map(
    ([direction, { ok, message }]) => `${label}, ${direction}: ${ok ? 'passed' : (message ?? 'failed')}`,
  );
}

export const buildBlocks = ({ builds }: Report): Maybe[] => [
  table(['Of', 'sglang', 'Fingerprint', 'File', 'Location'], buildRows(builds?.environments ?? [])),
  list(builds?.environments.flatMap(testLines) ?? []),
  ...(builds?.diffs ?? []).map(({ diff }) => code(diff, 'diff')),
];
