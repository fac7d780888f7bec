import { plural } from '../../present/format';
import type { ExplainResult } from '../../api/logs';
import { table } from '../terminal';

const MOST_ROWS = 20;
const LONGEST_TEXT = 90;

/** The lines that matter, in order of time. One alone is already under its finding. */
export function explainText({ events, sources }: ExplainResult): string {
  if (events.length < 2 && events[0]?.role !== 'echo') return '';
  const causes = events.filter(({ role }) => role === 'cause');
  const shown = new Set([...new Set([...causes, ...events])].slice(0, MOST_ROWS));
  const rows = events
    .filter((event) => shown.has(event))
    .map(({ source, line, time = '', ranks, role, count, text }) => [
      sources.length > 1 ? `${source}:${line}` : String(line),
      time,
      ranks.length > 4 ? `${ranks.length} ranks` : ranks.join(','),
      role,
      `${text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT - 1)}…` : text}${count > 1 ? ` (×${count})` : ''}`,
    ]);
  const left = events.length - rows.length;
  return `${table(['line', 'time', 'rank', 'role', 'text'], rows)}${left ? `\n${plural(left, 'more line')} in --json` : ''}`;
}
