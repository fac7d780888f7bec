import type { Report } from '../../api/report';
import { type Block, list, literal, part, type Part, present, table } from './blocks';
import { buildsPart } from './builds';
import { chartsPart } from './charts';
import { checksPart, matrixPart } from './doctor';
import { exchangesPart } from './exchanges';
import { findingsPart } from './findings';
import { handleTypesPart, topologyPart } from './gpus';
import { incidentsPart, jobsPart } from './jobs';
import { logsPart } from './logs';
import { versionSkewPart } from './version-skew';
import { causesOf, formatTime, sentences, verdictBadge } from './wording';

export interface Outline {
  title: string;
  badge: NonNullable<Part['badge']>;
  summary: string;
  /** The ids of the report's findings, root cause first. */
  causes: string[];
  /** Where and when it was made, and what was taken out. */
  about: string;
  /** What a maintainer needs most comes first. */
  sections: Block[];
}

const unreadPart = ({ unread }: Report) =>
  part('What could not be read', [list(unread.map(({ what, reason }) => `${what}: ${reason}`))]);

const versionsPart = ({ host }: Report) =>
  part('Versions', [
    table(
      ['Of', 'Version'],
      Object.entries(host.versions).map(([name, version]) => [name, literal(version)]),
    ),
  ]);

const SECTIONS = [
  versionSkewPart,
  findingsPart,
  logsPart,
  versionsPart,
  unreadPart,
  topologyPart,
  handleTypesPart,
  matrixPart,
  jobsPart,
  chartsPart,
  incidentsPart,
  buildsPart,
  exchangesPart,
  checksPart,
];

export const outlineOf = (report: Report): Outline => ({
  title: `ipcscope report${report.emulated ? ' (emulated)' : ''}`,
  badge: verdictBadge(report),
  summary: report.summary,
  causes: causesOf(report),
  about: sentences(
    `Recorded on ${report.host.name} at ${formatTime(report.at)}.`,
    report.emulated && 'Its GPUs are emulated, and say nothing about real hardware.',
    report.redacted
      ? 'Names, addresses and GPU identities are pseudonyms, and secrets are removed.'
      : 'Not redacted: it holds real names and addresses. Secrets are removed.',
  ),
  sections: present(SECTIONS.map((section) => section(report))),
});
