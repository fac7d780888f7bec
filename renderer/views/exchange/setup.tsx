import { formatBytes } from '../../../electron/present/format';
import type { Exchange } from '../../../native-bridge/evidence/exchange';
import { TRANSPORT_TRAITS } from '../../../native-bridge/evidence/transports';
import { Bullets } from '../../../electron/present/ui/prose';
import { Facts, CellTable } from '../../../electron/present/ui/table';
import { Panel, Section } from '../../components/panel';

const ranksTable = (ranks: Exchange['ranks']) => ({
  head: ['Rank', 'Pid', 'GPU', 'FABRIC export', 'Send retries', 'Leaked fds'],
  rows: ranks.map(({ rank, pid, gpu, fabric, inFlightRetries, leakedFds }) => {
    const exported = !fabric ? 'Not tried' : fabric.exported ? 'Yes' : `No: ${fabric.reason ?? 'no reason given'}`;
    return [rank, pid, gpu ?? 'None', exported, inFlightRetries, leakedFds ?? 'Not counted'].map(String);
  }),
});

export function Setup({ exchange }: { exchange: Exchange }) {
  const { transfers, limits, ranks } = exchange;
  return (
    <Panel title="How it ran">
      <Facts
        inline
        facts={{
          Verified: `${transfers.verified} of ${transfers.expected}`,
          Transport: TRANSPORT_TRAITS[exchange.transport].label,
          Memory: exchange.memory === 'gpu' ? 'GPU' : 'Host',
          Handles: `${ranks.length} ranks × ${exchange.handles} × ${formatBytes(exchange.sizeBytes)}`,
          'Open-file limit': `${limits.soft} (hard ${limits.hard}), ${limits.source}`,
          'Socket folder': exchange.tempDir,
        }}
      />
      {exchange.reasons.length > 0 && (
        <Section title="Why this transport and memory">
          <Bullets items={exchange.reasons} />
        </Section>
      )}
      <details>
        <summary className="muted small">Each rank</summary>
        <div className="stack more-options">
          <CellTable label="Ranks" table={ranksTable(ranks)} />
        </div>
      </details>
    </Panel>
  );
}
