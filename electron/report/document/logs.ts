import { formatBytes, plural } from '../../present/format';
import type { ExplainResult, LogEvent } from '../../api/logs';
import type { Report } from '../../api/report';
import { code, type Maybe, part, text } from '../../present/blocks';
import { numbered, outcomeSentence, sentences, verdictBadge } from './wording';

function excerpt({ source, line, role, cause, ranks, count, text: words }: LogEvent): string {
  const facts = [cause ? `${role}: ${cause}` : role, numbered('rank', ranks), count > 1 && `${count} times`];
  return `# ${source}:${line} (${facts.filter(Boolean).join('; ')})\n${words}`;
}

const logPart = (log: ExplainResult): Maybe =>
  part(
    log.sources.map(({ name, lines, bytes }) => `${name} (${plural(lines, 'line')}, ${formatBytes(bytes)})`).join(', '),
    [text(sentences(log.summary, outcomeSentence(log))), code(log.events.map(excerpt).join('\n'))],
    verdictBadge(log),
  );

export const logsPart = ({ logs }: Report): Maybe => part('Log excerpts', logs.map(logPart));
