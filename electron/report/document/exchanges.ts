import type { Exchange, Packet } from '../../../native-bridge/evidence/exchange';
import type { ExchangeResult } from '../../api/exchange';
import { formatBytes, formatDuration, plural } from '../../present/format';
import type { Report } from '../../api/report';
import { TRANSPORT_NAMES } from '../../present/topology/facts';
import { exchangeCommand } from '../exchange-command';
import { code, list, type Maybe, part, table, text } from '../../present/blocks';
import { type Cell, literal, toned } from '../../present/cells';
import { causeList, causesOf, formatTime, NONE, sentences, verdictBadge } from './wording';

const ACCEPTED_SHOWN = 3;

const packetRow = ({ from, to, senderPid, length, header, fds, flags, freeFdSlots, refused }: Packet): Cell[] => [
  `${from ?? `pid ${senderPid}`} → ${to}`,
  String(length),
  header ? `${header.srcRank}, ${header.baseIdx}, ${header.fdCount}` : NONE,
  String(fds.length),
  flags.length ? literal(flags.join(' ')) : NONE,
  String(freeFdSlots),
  refused ? toned(refused, 'error') : 'accepted',
];

function packetBlocks({ packets }: Exchange): Maybe[] {
  const isOdd = ({ refused, flags }: Packet) => refused !== undefined || flags.length > 0;
  const chosen = [...packets.filter(isOdd), ...packets.filter((packet) => !isOdd(packet)).slice(0, ACCEPTED_SHOWN)];
  const others = packets.length - chosen.length;
  return [
    table(
      ['Packet', 'Bytes', 'Header (rank, index, fds)', 'Fds that came', 'Flags', 'Free fd slots', 'Receiver'],
      chosen.map(packetRow),
    ),
    text(others > 0 && `The JSON report has ${plural(others, 'more accepted packet')}, and the bytes of each.`),
  ];
}

function exchangeBlocks(exchange: Exchange): Maybe[] {
  const { ranks, handles, sizeBytes, memory, transport, transfers, limits, errors } = exchange;
  return [
    list([
      `${plural(ranks.length, 'rank')} × ${plural(handles, 'handle')} of ${formatBytes(sizeBytes)}, ${memory} memory ` +
        `over ${TRANSPORT_NAMES[transport]}: ${transfers.verified} of ${transfers.expected} verified ` +
        `in ${formatDuration(exchange.durationMs)}.`,
      `Open-file limit ${limits.soft}, hard ${limits.hard} (${limits.source}).`,
      ...exchange.reasons,
    ]),
    code(errors.map(({ rank, phase, message }) => `rank ${rank}, ${phase}: ${message}`).join('\n')),
    ...packetBlocks(exchange),
  ];
}

function exchangePart(result: ExchangeResult): Maybe {
  const { request, repeats, exchange } = result;
  const causes = causesOf(result);
  return part(
    `${formatTime(result.at)}${result.emulated ? ' (emulated)' : ''}`,
    [
      text(
        sentences(
          result.summary,
          causes.length > 0 && `Causes: ${causeList(causes)}.`,
          request.fault && 'The fault was injected on purpose.',
          repeats && `${repeats.failed} of ${repeats.runs} runs failed.`,
        ),
      ),
      code(exchangeCommand(request), 'sh'),
      ...(exchange ? exchangeBlocks(exchange) : []),
    ],
    verdictBadge(result),
  );
}

export const exchangesPart = ({ exchanges }: Report): Maybe => part('Test exchanges', exchanges.map(exchangePart));
