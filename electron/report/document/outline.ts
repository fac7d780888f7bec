import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import { type Block, list, part, type Part, present, table } from '../../present/blocks';
import { buildBlocks } from '../../present/builds';
import { literal } from '../../present/cells';
import { checksPart, matrixPart } from './doctor';
import { exchangesPart } from './exchanges';
import { findingsPart } from './findings';
import { chartsPart, handleTypesPart, topologyPart } from './gpus';
import { aboutLine, causeLines, machineLine } from './heading';
import { incidentsPart, jobsPart } from './jobs';
import { logsPart } from './logs';
import { versionSkewPart } from './version-skew';
import { outcomeSentence, sentences, verdictBadge } from './wording';

export interface Outline {
  title: string;
  badge: NonNullable<Part['badge']>;
  summary: string;
  causes: string[];
  machine: string;
  about: string;
  /** What a maintainer needs most comes first. */
  sections: Block[];
}

const unreadPart = ({ unread }: Report) =>
  part('What could not be read', [
    list(
      groupBy(unread, ({ reason }) => reason).map(
        ([reason, alike]) => `${alike.map(({ what }) => what).join('; ')}: ${reason}`,
      ),
    ),
  ]);

const versionsPart = ({ host }: Report) =>
  part('Versions', [
    table(
      ['Of', 'Version'],
      Object.entries(host.versions).map(([name, version]) => [name, literal(version)]),
    ),
  ]);

/** A version-skew bug report already lists the builds. */
const buildsPart = (report: Report) => !versionSkewPart(report) && part('Builds', buildBlocks(report.builds));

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
  summary: sentences(report.summary, outcomeSentence(report)),
  causes: causeLines(report),
  machine: machineLine(report),
  about: aboutLine(report),
  sections: present(SECTIONS.map((section) => section(report))),
});
