import type { Exchange, Packet } from '../../../native-bridge/evidence/exchange';
import { formatUtc, plural } from '../../present/format';
import type { ExchangeResult } from '../../api/exchange';
import type { ExchangeRequest } from '../../api/exchange-request';
import type { Report } from '../../api/report';
import { exchangeRequest } from '../../diagnosis/checks';
import { code, list, type Maybe, part, table, text } from '../../present/blocks';
import type { Cell } from '../../present/cells';
import { errorsTable, exchangeLines, PACKET_COLUMNS, packetCell, packetCells } from '../../present/exchange';
import { causeList, causesOf, sentences, verdictBadge } from './wording';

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
  const { head, rows } = errorsTable(exchange.errors);
  const accepted = exchange.packets.filter((packet) => packetCell(packet).state === 'verified');
  const odd = exchange.packets.filter((packet) => !accepted.includes(packet));
  const more = accepted.length - ACCEPTED_SHOWN;
  return [
    list(exchangeLines(result, exchange)),
    table(head, rows),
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
