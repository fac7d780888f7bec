import type { Status } from '../../../electron/api/status';
import { sentence } from '../../../electron/present/format';
import { oldValuesWarning } from '../../../electron/present/status/gpus';
import { describePair, type Health, HEALTH_WORDS } from '../../../electron/present/status/pairs';
import { Segmented } from '../../components/fields';
import { Matrix, type Cell } from '../../components/matrix';
import { Panel } from '../../components/panel';
import { Labelled, Legend } from '../../components/sign';
import { changeSettings, settings } from '../../state/machine';
import { useStore } from '../../state/store';
import { selection } from '../../state/tab';
import { TopologyGraph } from './topology-graph';

function TopologyMatrix({ status }: { status: Status }) {
  function cell(a: number, b: number): Cell | undefined {
    if (a === b && status.gpus.length > 1) return undefined;
    const { health, label, link, description } = describePair(status, a, b);
    return { state: health, text: label, subtext: link.replace('PCIe, ', ''), description };
  }
  return (
    <Matrix
      label="GPU pairs"
      noun="GPU"
      indices={status.gpus.map(({ index }) => index)}
      cell={cell}
      onPick={(a, b) => selection.set({ kind: 'pair', a: Math.min(a, b), b: Math.max(a, b) })}
    />
  );
}

const Stroke = ({ kind }: { kind: string }) => (
  <svg className="topology-key" width={18} height={8} aria-hidden>
    <path d="M0 4h18" data-kind={kind} />
  </svg>
);

export function TopologyPanel({ status }: { status: Status }) {
  const { topologyView } = useStore(settings);
  const hasGpus = status.gpus.length > 0;
  const asMatrix = hasGpus && topologyView === 'matrix';
  const warning = oldValuesWarning(status);
  return (
    <Panel
      title="Topology"
      note={warning && <Labelled state="warning">{warning}</Labelled>}
      actions={
        hasGpus && (
          <Segmented
            label="Show the topology as"
            options={{ graph: 'Graph', matrix: 'Matrix' }}
            value={topologyView}
            onChange={(value) => changeSettings({ topologyView: value })}
          />
        )
      }
    >
      {asMatrix ? <TopologyMatrix status={status} /> : <TopologyGraph status={status} />}
      {hasGpus && (
        <Legend>
          {Object.entries(HEALTH_WORDS).map(([health, words]) => (
            <Labelled key={health} state={health as Health}>
              {sentence(words)}
            </Labelled>
          ))}
          {!asMatrix && (
            <>
              <span>
                <Stroke kind="nvlink" /> NVLink
              </span>
              <span>
                <Stroke kind="pair" /> PCIe
              </span>
            </>
          )}
          <span className="push">Select anything for details</span>
        </Legend>
      )}
    </Panel>
  );
}
