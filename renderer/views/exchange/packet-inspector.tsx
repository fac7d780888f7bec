import { useId, useState, type ReactNode } from 'react';
import { HEADER_BYTES } from '../../../native-bridge/evidence/constants';
import { packetBytes, packetCell } from '../../../electron/present/exchange';
import type { Packet } from '../../../native-bridge/evidence/exchange';
import { Labelled } from '../../../electron/present/ui/sign';
import { Facts } from '../../../electron/present/ui/table';
import { Notice } from '../../components/notice';
import { Panel, Section } from '../../components/panel';

const MOST_LISTED = 200;

const FLAGS = { MSG_CTRUNC: 'fds were dropped', MSG_TRUNC: 'the data was cut' };

const odd = (isOdd: boolean, value: ReactNode, expected: string) =>
  isOdd ? (
    <Labelled state="warning">
      {value}, {expected}
    </Labelled>
  ) : (
    value
  );

function PacketDetails({ packet }: { packet: Packet }) {
  const { header, length, fds, flags, from, refused } = packet;
  return (
    <div className="panel-body stack" role="group" aria-label="Chosen packet">
      {refused && (
        <Notice state={packetCell(packet).state}>
          Refused: <code>{refused}</code>
        </Notice>
      )}
      <div className="packet-sides">
        <Section title="The header says">
          <Facts
            facts={{
              Length: odd(length !== HEADER_BYTES, `${length} bytes`, `not ${HEADER_BYTES}`),
              src_rank:
                header && odd(from !== undefined && header.srcRank !== `${from}`, header.srcRank, `not ${from}`),
              base_idx: header?.baseIdx,
              fd_count: header && odd(header.fdCount !== '1', header.fdCount, 'not 1'),
            }}
          />
        </Section>
        <Section title="The kernel delivered">
          <Facts
            facts={{
              Fds: odd(fds.length !== 1, fds.length, 'not 1'),
              Flags: flags.length
                ? flags.map((flag) => (
                    <Labelled key={flag} state="warning">
                      {flag}: {FLAGS[flag]}
                    </Labelled>
                  ))
                : 'None',
              'Room for fds': `${packet.controlRoom} bytes`,
              'Free fd slots': odd(packet.freeFdSlots === 0, packet.freeFdSlots, 'the table is full'),
              Sender: `pid ${packet.senderPid}`,
            }}
          />
        </Section>
      </div>
      <Facts
        facts={{
          Bytes: <code>{packetBytes(packet)}</code>,
          ...Object.fromEntries(fds.map((target, index) => [`Fd ${index + 1} is`, <code key={index}>{target}</code>])),
        }}
      />
    </div>
  );
}

export function Packets({ title, note, packets }: { title: string; note?: string; packets: Packet[] }) {
  const name = useId();
  const [chosen, setChosen] = useState(0);
  const listed = (['failed', 'warning', 'verified'] as const)
    .flatMap((state) => packets.filter((packet) => packetCell(packet).state === state))
    .slice(0, MOST_LISTED);
  const packet = listed[chosen] ?? listed[0];
  if (!packet) return null;
  return (
    <Panel title={title} note={note} flush>
      <div className="packets">
        <div className="packet-list" role="radiogroup" aria-label="Packets, refused ones first">
          {listed.map((one, index) => (
            <label key={index}>
              <input type="radio" name={name} checked={one === packet} onChange={() => setChosen(index)} />
              <Labelled state={packetCell(one).state}>
                Rank {one.from ?? '?'} → {one.to}
              </Labelled>{' '}
              <span className="muted">{packetCell(one).text}</span>
            </label>
          ))}
        </div>
        <PacketDetails packet={packet} />
      </div>
    </Panel>
  );
}
