import type { Finding, Fix, Result } from '../../api/finding';
import { subjectWords } from '../../present/findings';
import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import { jobName } from '../../present/topology/facts';
import { isStaged } from '../../history/outcomes';
import { code, list, type Maybe, part, present, type Step, text } from '../../present/blocks';
import { causeList, formatTime, numbered, sentences } from './wording';

const RESTARTS = { none: '', job: 'Restarts the job.', reboot: 'Needs a reboot.' };

const stepOf = ({ title, command, snippet, cost, root, restart }: Fix): Step => ({
  title,
  note: sentences(cost, root && 'Needs root.', RESTARTS[restart]),
  blocks: present([code(command, 'sh'), text(snippet && `In ${snippet.file}:`), code(snippet?.text)]),
});

/** Rank 1 of a job is not rank 1 of a test, so a reader must know which of them a finding is about. */
function sourceOf({ cause, summary }: Finding, report: Report): string | undefined {
  const holds = (result: Result | undefined) =>
    result?.findings.some((finding) => finding.cause === cause && finding.summary === summary);
  const test = report.exchanges.find(holds);
  if (report.logs.some(holds)) return 'from the log';
  if (holds(report.status)) return 'from the monitor';
  if (test) return isStaged(test) ? 'from a test exchange that was broken on purpose' : 'from a test exchange';
  if (holds(report.doctor)) return 'from doctor';
  if (holds(report.builds)) return 'from the builds';
  return report.incidents?.some(holds) ? 'from the monitor, earlier' : undefined;
}

function sighting(finding: Finding, report: Report): Maybe[] {
  const { severity, confidence, gpus, at } = finding;
  const job = report.status.jobs.find(({ id }) => id === finding.job);
  const facts = [
    ...subjectWords({ jobName: job && jobName(report.status, job), ...finding }),
    `${confidence} ${severity}`.replace(/ info$/, ''),
    sourceOf(finding, report),
    numbered('GPU', gpus),
    at !== undefined && `since ${formatTime(at)}`,
  ];
  return [
    { kind: 'statement', text: finding.summary, aside: facts.filter(Boolean).join(' · ') },
    list(finding.evidence),
  ];
}

/** A cause is explained and mended once, however often it was seen. The first sighting is the most severe. */
function causePart(alike: [Finding, ...Finding[]], report: Report): Maybe {
  const [{ cause, title, severity, explanation, alternatives, nextTest }] = alike;
  // What is merely informative needs no mending; its steps are in the JSON.
  const fixes = alike.flatMap((finding) => (finding.severity === 'info' ? [] : finding.fixes));
  const steps = groupBy(
    fixes.filter(({ command }) => !command?.startsWith('ipcscope report')),
    (fix) => fix.title,
  ).map(([, [fix]]) => stepOf(fix));
  return part(
    title,
    [
      ...alike.flatMap((finding) => sighting(finding, report)),
      text(`Cause \`${cause}\`. ${explanation}`),
      text(
        sentences(
          alternatives.length > 0 && `Also fits: ${causeList(alternatives)}.`,
          nextTest && `To tell: ${nextTest}`,
        ),
      ),
      steps.length && { kind: 'steps', steps },
    ],
    { text: severity, tone: severity },
  );
}

export function findingsPart(report: Report): Maybe {
  const causes = groupBy(report.findings, ({ cause }) => cause).map(([, alike]) => causePart(alike, report));
  return part('Findings and fixes', causes.length ? causes : [text('None.')]);
}
