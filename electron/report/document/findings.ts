import type { Finding, Fix } from '../../api/finding';
import type { Report } from '../../api/report';
import { code, list, type Maybe, part, present, type Step, text } from './blocks';
import { formatTime, numbered, sentences } from './wording';

const RESTARTS = { none: '', job: 'Restarts the job.', reboot: 'Needs a reboot.' };

const stepOf = ({ title, command, snippet, cost, root, restart }: Fix): Step => ({
  title,
  note: sentences(cost, root && 'Needs root.', RESTARTS[restart]),
  blocks: present([code(command, 'sh'), text(snippet && `In ${snippet.file}:`), code(snippet?.text)]),
});

function findingPart(finding: Finding): Maybe {
  const { cause, severity, confidence, alternatives, fixes, at } = finding;
  const facts = [
    `Cause \`${cause}\``,
    confidence,
    numbered('rank', finding.ranks),
    numbered('GPU', finding.gpus),
    at !== undefined && `since ${formatTime(at)}`,
  ];
  return part(
    finding.title,
    [
      text(facts.filter(Boolean).join(' · ')),
      text(finding.summary),
      text(finding.explanation),
      list(finding.evidence),
      text(
        sentences(
          alternatives.length > 0 && `Also fits: ${alternatives.map((other) => `\`${other}\``).join(', ')}.`,
          finding.nextTest && `To tell: ${finding.nextTest}`,
        ),
      ),
      // What is merely informative needs no mending; its steps are in the JSON.
      severity !== 'info' && fixes.length && { kind: 'steps', steps: fixes.map(stepOf) },
    ],
    { text: severity, tone: severity },
  );
}

export const findingsPart = ({ findings }: Report): Maybe =>
  part('Findings and fixes', findings.length ? findings.map(findingPart) : [text('None.')]);
