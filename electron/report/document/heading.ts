// The top of a report: the causes, the machine and where it was made.
import { groupBy } from '../../present/grouping';
import { formatUtc } from '../../present/format';
import type { Report } from '../../api/report';
import { causeList, causesOf, sentences } from './wording';

const HEADLINE_VERSIONS = ['NVIDIA driver', 'sglang', 'vllm', 'torch'];

/** Every cause id of the report's findings, root cause first, and those that the monitor raised before. */
export function causeLines(report: Report): string[] {
  const troubles = ({ findings }: Pick<Report, 'findings'>) =>
    causesOf({ findings: findings.filter(({ severity }) => severity !== 'info') });
  const [all, now] = [causesOf(report), troubles(report)];
  const earlier = troubles({ findings: (report.incidents ?? []).flatMap(({ findings }) => findings) });
  const lines = {
    Causes: now,
    'For information': all.filter((cause) => !now.includes(cause)),
    'Raised earlier by the monitor': earlier.filter((cause) => !now.includes(cause)),
  };
  return Object.entries(lines).flatMap(([label, causes]) => (causes.length ? `${label}: ${causeList(causes)}` : []));
}

export const machineLine = ({ status, host }: Report): string =>
  [
    ...groupBy(status.gpus, ({ name }) => name).map(([name, alike]) => `${alike.length} × ${name}`),
    ...HEADLINE_VERSIONS.flatMap((name) => (host.versions[name] ? `${name} ${host.versions[name]}` : [])),
  ].join(' · ');

/** Where and when it was made, and what was taken out. */
export const aboutLine = ({ host, at, emulated, redacted }: Report): string =>
  sentences(
    `Recorded on ${host.name} at ${formatUtc(at)}.`,
    emulated && 'Its GPUs are emulated, and say nothing about real hardware.',
    redacted
      ? 'Names, addresses and GPU identities are pseudonyms, and secrets are removed.'
      : 'Not redacted: it holds real names and addresses. Secrets are removed.',
  );
