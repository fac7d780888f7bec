import type { Environment } from '../../../native-bridge/evidence/builds';
import type { BuildsResult } from '../../api/builds';
import type { Report } from '../../api/report';
import { type Cell, code, list, literal, type Maybe, part, table, text, toned } from './blocks';
import { NONE, shown } from './wording';

function buildRow({ label, build }: Environment): Cell[] {
  if (build.state !== 'ok') return [label, toned(build.state, 'muted'), NONE, NONE, build.reason];
  const { version, module, matchesRecord, location, editable } = build.value;
  return [
    label,
    `${version ?? 'unknown'}${editable ? ' (editable)' : ''}`,
    shown(module, ({ fingerprint }) => literal(fingerprint)),
    shown(matchesRecord, (matches) => (matches ? 'as installed' : toned('modified', 'warning'))),
    literal(location),
  ];
}

export const buildsTable = (builds: BuildsResult | undefined): Maybe =>
  table(['Rank', 'Version', 'Fingerprint', 'File', 'Location'], builds?.environments.map(buildRow) ?? []);

function testLines({ label, test }: Environment): string[] {
  if (test?.state !== 'ok') return test ? [`${label} was not tested: ${test.reason}`] : [];
  return Object.entries(test.value).map(
    ([direction, { ok, message }]) => `${label}, ${direction}: ${ok ? 'passed' : (message ?? 'failed')}`,
  );
}

export const buildsPart = ({ builds }: Report): Maybe =>
  part('Builds', [
    buildsTable(builds),
    list(builds?.environments.flatMap(testLines) ?? []),
    ...(builds?.diffs ?? []).flatMap(({ a, b, diff }) => [text(`From ${a} to ${b}:`), code(diff, 'diff')]),
  ]);
