import type { Exchange, ExchangeRank } from '../../../native-bridge/evidence/exchange';
import type { ExchangeResult } from '../../api/exchange';
import { formatBytes, formatDuration, escapeControls, plural } from '../../present/format';
import { table } from '../terminal';

const TIMED = ['start', 'allocate', 'export', 'exchange', 'import', 'verify'] as const;
const MOST_ERRORS = 8;

export function progressText({ ranks }: Exchange, run: number, runs = 1): string {
  const phase = ranks[0]?.phases.at(-1)?.phase ?? 'start';
  return `${runs > 1 ? `Run ${run} of ${runs}, ` : ''}${plural(ranks.length, 'rank')}: ${phase}`;
}

function timeIn({ phases }: ExchangeRank, phase: string): string {
  const span = phases.find((candidate) => candidate.phase === phase);
  return span?.endMs === undefined ? '-' : formatDuration(span.endMs - span.startMs);
}

export function exchangeText({ exchange, repeats }: ExchangeResult): string {
  if (!exchange) return '';
  const { ranks, handles, sizeBytes, memory, transport, transfers, limits, pairs, errors } = exchange;
  const verifiedBy = (rank: number) => pairs.reduce((sum, pair) => sum + (pair.to === rank ? pair.verified : 0), 0);
  const facts = [
    `${ranks.length} ranks × ${plural(handles, 'handle')} of ${formatBytes(sizeBytes)}, ${memory} memory, ${transport}: ` +
      `${transfers.verified} of ${transfers.expected} verified.`,
    ...(repeats ? [`${repeats.failed} of ${plural(repeats.runs, 'run')} failed.`] : []),
    ...exchange.reasons,
    `Open-file limit ${limits.soft}, from ${limits.source}.`,
  ];
  const rows = ranks.map((own) => [
    own.rank,
    own.pid,
    own.gpu ?? '-',
    `${verifiedBy(own.rank)}/${(ranks.length - 1) * handles}`,
    ...TIMED.map((phase) => timeIn(own, phase)),
  ]);
  const said = errors.slice(0, MOST_ERRORS).map(({ rank, phase, message }) => `rank ${rank}, ${phase}: ${message}`);
  if (errors.length > MOST_ERRORS) said.push(`and ${errors.length - MOST_ERRORS} more, in --json`);
  return [
    escapeControls(facts.join('\n')),
    table(['rank', 'pid', 'gpu', 'verified', ...TIMED], rows),
    escapeControls(said.join('\n')),
  ]
    .filter(Boolean)
    .join('\n\n');
}
