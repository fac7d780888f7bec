// The bug report that sglang's maintainers ask for when ranks disagree about the wire format.
import type { Finding } from '../../api/finding';
import { causeOf } from '../../diagnosis/registry';
import { groupBy } from '../../present/grouping';
import type { Report } from '../../api/report';
import { code, type Maybe, part, text } from '../../present/blocks';
import { buildBlocks } from '../../present/builds';
import { exchangeCommand } from './tests';
import { commandLine } from './status';
import { numbered, sentences } from './wording';

const isProtocolError = ({ cause, severity }: Finding) => severity !== 'info' && causeOf(cause).protocolError;

function buildNote({ builds }: Report, { fingerprints = [] }: Finding): string {
  if (builds?.environments.some(({ rank }) => rank !== undefined)) return '';
  const then = groupBy(fingerprints, ({ fingerprint }) => fingerprint).map(([fingerprint, alike]) => {
    const ranks = alike.flatMap(({ rank }) => rank ?? []);
    return `\`${fingerprint}\` ${numbered('rank', ranks)}`.trim();
  });
  return sentences(
    then.length > 0 && `Fingerprints when it failed: ${then.join('; ')}.`,
    builds
      ? 'No running rank was read: these are environments on disk.'
      : 'No build was read. Make the report while the job runs, or name its interpreter with `--python PATH`.',
  );
}

export function versionSkewPart(report: Report): Maybe {
  const { status, builds, logs, exchanges, incidents = [] } = report;
  const inJobs = [status, ...logs, ...incidents, builds]
    .flatMap((result) => result?.findings ?? [])
    .find(isProtocolError);
  // A failure that was not repeated counts only if its finding is among the report's own.
  const lasting = exchanges.find(({ findings, repeats }) => {
    const cause = findings.find(isProtocolError)?.cause;
    return cause && (repeats ? repeats.pattern === 'lasting' : report.findings.some((one) => one.cause === cause));
  });
  const finding = inJobs ?? lasting?.findings.find(isProtocolError);
  if (!finding) return undefined;
  // A log names no job.
  const [onlyJob, another] = status.jobs.filter(({ framework }) => framework === 'sglang');
  const test = inJobs ? undefined : lasting;
  const request = test?.request ?? finding.reproduce;
  const job =
    [status, ...incidents].flatMap(({ jobs }) => jobs).find(({ id }) => id === finding.job) ??
    (test || another ? undefined : onlyJob);
  const messages = test?.exchange?.errors.map(({ message }) => message) ?? finding.evidence;
  return part('Version-skew bug report', [
    text(
      sentences(
        `The ranks do not agree on the protocol of the fd exchange (\`${finding.cause}\`, ${finding.confidence}).`,
        test?.repeats && `It failed in ${test.repeats.failed} of ${test.repeats.runs} runs.`,
        test?.request.fault && 'The fault was injected on purpose, in a test.',
      ),
    ),
    code([...new Set(messages)].join('\n')),
    part('The build of each rank', [text(buildNote(report, finding)), ...buildBlocks(builds)]),
    part('To reproduce', [
      text(job && (job.id === finding.job ? 'The job:' : 'The job that is running now:')),
      code(job && commandLine(job), 'sh'),
      text(request && (test ? 'The test that failed:' : 'The same error on the wire, with no model and no GPU:')),
      code(request && exchangeCommand(request), 'sh'),
      text('Each rank’s own send and receive code, against the stock format:'),
      code('ipcscope builds --test', 'sh'),
    ]),
  ]);
}
