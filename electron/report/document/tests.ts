// A report's sections on doctor and the test exchanges.
import type { Exchange, Packet } from '../../../native-bridge/evidence/exchange';
import { formatUtc, plural } from '../../present/format';
import type { ExchangeResult } from '../../api/exchange';
import type { ExchangeRequest } from '../../api/exchange-request';
import type { Report } from '../../api/report';
import { exchangeRequest } from '../../diagnosis/checks';
import { code, list, type Maybe, part, table, text, tableBlock } from '../../present/blocks';
import type { Cell } from '../../present/cells';
import { errorsTable, exchangeLines, PACKET_COLUMNS, packetCell, packetCells } from '../../present/exchange';
import type { MatrixCell } from '../../api/doctor';
import { CHECK_COLUMNS, checkRows, pairBlocks, transportTests } from '../../present/doctor';
import { groupBy } from '../../present/grouping';
import { causeList, causesOf, sentences, verdictBadge } from './wording';

/** One line for each kind of error, with the first pair's message. */
const errorLines = (matrix: MatrixCell[]): string[] =>
  groupBy(
    matrix.filter(({ error }) => error),
    ({ transport, outcome, error }) => `${transport} ${outcome} ${error?.call} ${error?.code}`,
  ).map(([, [{ transport, from, to, error }, ...others]]) => {
    const more = others.length ? ` and ${plural(others.length, 'more pair')}` : '';
    return `GPU ${from} → ${to}${more}, over ${transport}: ${error?.message}`;
  });

export function matrixPart({ doctor }: Report): Maybe {
  if (!doctor?.matrix.length) return undefined;
  const tested = transportTests(doctor).filter(({ overall }) => overall.state !== 'unavailable');
  return part('Pair matrix', [
    text(`Tested at ${formatUtc(doctor.at)}.`),
    ...pairBlocks(doctor, tested),
    list(errorLines(doctor.matrix)),
  ]);
}

export const checksPart = ({ doctor }: Report): Maybe =>
  part('Host checks', [table(CHECK_COLUMNS, checkRows(doctor?.checks ?? []))]);

/** The command line that runs this test, without the flags that are at their defaults. */
export function exchangeCommand(request: ExchangeRequest): string {
  const { sizeBytes, timeoutSeconds, fault, ...named } = request;
  const defaults: Record<string, unknown> = exchangeRequest({});
  const flags = { ...named, size: sizeBytes, timeout: timeoutSeconds, fault: fault && `${fault.name}@${fault.rank}` };
  const given = Object.entries(flags).filter(([flag, value]) => value !== undefined && value !== defaults[flag]);
  return ['ipcscope exchange', ...given.map(([flag, value]) => `--${flag} ${String(value)}`)].join(' ');
}

const ACCEPTED_SHOWN = 3;

const packetRow = (packet: Packet): Cell[] => [
  `${packet.from ?? `pid ${packet.senderPid}`} → ${packet.to}`,
  ...packetCells(packet),
  String(packet.freeFdSlots),
  { ...packetCell(packet), ...(packet.refused && { text: `refused: ${packet.refused}` }) },
];

function exchangeBlocks(result: ExchangeResult, exchange: Exchange): Maybe[] {
  const accepted = exchange.packets.filter((packet) => packetCell(packet).state === 'verified');
  const odd = exchange.packets.filter((packet) => !accepted.includes(packet));
  const more = accepted.length - ACCEPTED_SHOWN;
  return [
    list(exchangeLines(result, exchange)),
    tableBlock(errorsTable(exchange.errors)),
    table(
      ['Packet', ...PACKET_COLUMNS, 'Free fd slots', 'Receiver'],
      [...odd, ...accepted.slice(0, ACCEPTED_SHOWN)].map(packetRow),
    ),
    text(more > 0 && `The JSON report has ${plural(more, 'more accepted packet')}, and the bytes of each.`),
  ];
}

function exchangePart(result: ExchangeResult): Maybe {
  const { request, exchange } = result;
  const causes = causesOf(result);
  return part(
    `${formatUtc(result.at)}${result.emulated ? ' (emulated)' : ''}`,
    [
      text(
        sentences(
          result.summary,
          causes.length > 0 && `Causes: ${causeList(causes)}.`,
          request.fault && 'The fault was injected on purpose.',
        ),
      ),
      code(exchangeCommand(request), 'sh'),
      ...(exchange ? exchangeBlocks(result, exchange) : []),
    ],
    verdictBadge(result),
  );
}

export const exchangesPart = ({ exchanges }: Report): Maybe => part('Test exchanges', exchanges.map(exchangePart));
