import type { Direction, Environment } from '../../../native-bridge/evidence/builds';
import type { Packet } from '../../../native-bridge/evidence/exchange';
import { valueOf } from '../../../native-bridge/evidence/values';
import type { BuildsResult } from '../../api/builds';
import { listed } from '../../present/format';
import { groupsBy } from '../../present/grouping';
import { colours } from '../colours';
import { escapeControls, table } from '../terminal';

const labels = (alike: Environment[]) => listed(alike.map(({ label }) => label));

function row({ label, build }: Environment): string[] {
  if (build.state !== 'ok') return [label, '-', '-', '-', '-', `${build.state}: ${build.reason}`];
  const { version = 'unknown', location, editable, module, matchesRecord } = build.value;
  const record =
    matchesRecord.state !== 'ok' ? (editable ? 'editable' : '-') : matchesRecord.value ? 'matches' : 'CHANGED';
  const { fingerprint = 'no fd code', headerFormats = [], path = location, copies = [] } = valueOf(module) ?? {};
  return [label, version, fingerprint, headerFormats.join(' ') || '-', record, [path, ...copies].join('\n')];
}

const packetRow = ({ length, header, fds, flags, hex }: Packet) => [
  length,
  header?.srcRank ?? '-',
  header?.baseIdx ?? '-',
  header?.fdCount ?? '-',
  fds.length,
  flags.join(' ') || '-',
  hex.replace(/.{16}(?=.)/g, '$& '),
];

const outcome = ({ ok, message = '' }: Direction) =>
  ok ? colours.green('ok') : `${colours.red('FAILED')} ${escapeControls(message)}`;

function testText(alike: [Environment, ...Environment[]]): string {
  const [{ test, build }] = alike;
  if (!test) return '';
  const title = colours.bold(`Test of ${escapeControls(labels(alike))}`);
  if (test.state !== 'ok') return `${title}\nnot run: ${escapeControls(test.reason)}`;
  const { send, receive } = test.value;
  const oneOfSeveral = valueOf(valueOf(build)?.module)?.copies;
  const head = ['bytes', 'src_rank', 'base_idx', 'fd_count', 'fds came', 'flags', 'on the wire'];
  return [
    oneOfSeveral ? `${title}, in ${escapeControls(send.path ?? '')}` : title,
    `its code sends, the engine receives: ${outcome(send)}`,
    ...(send.packets.length ? [table(head, send.packets.map(packetRow)).replace(/^/gm, '  ')] : []),
    `the engine sends, its code receives: ${outcome(receive)}`,
  ].join('\n');
}

const PAINT: Record<string, (text: string) => string> = { '+': colours.green, '-': colours.red, '@': colours.dim };

const diffText = (diff: string) =>
  escapeControls(diff.trimEnd()).replace(/^.+$/gm, (line) => (PAINT[line.charAt(0)] ?? String)(line));

export function buildsText({ environments, diffs }: BuildsResult): string {
  if (!environments.length) return '';
  return [
    table(['', 'sglang', 'fingerprint', 'header', 'RECORD', 'where'], environments.map(row)),
    ...diffs.map(({ diff }) => diffText(diff)),
    ...groupsBy(environments, ({ test }) => test).map(testText),
  ]
    .filter(Boolean)
    .join('\n\n');
}
