import type { KeyboardEvent } from 'react';
import { toneOf } from '../../../electron/present/cells';
import type { Status } from '../../../electron/api/status';
import { layoutTopology } from '../../../electron/present/topology/layout';
import type { Box } from '../../../electron/present/topology/shapes';
import { Sign } from '../../components/sign';
import { changeSettings } from '../../state/machine';
import { selection } from '../../state/tab';
import './topology-graph.css';

const MARGIN = 3;
const MOST_ZOOM = 1.2;

function actionOf({ subject, kind }: Box) {
  if (subject) return () => selection.set(subject);
  return kind === 'bus' ? () => changeSettings({ topologyView: 'matrix' }) : undefined;
}

function Part({ box }: { box: Box }) {
  const { kind, x, y, width, height, texts, mark, meter, description } = box;
  const act = actionOf(box);
  const asButton = act && {
    role: 'button',
    tabIndex: 0,
    'aria-label': description,
    onClick: act,
    onKeyDown(event: KeyboardEvent) {
      if (event.key !== 'Enter' && event.key !== ' ') return;
      event.preventDefault();
      act();
    },
  };
  return (
    <g data-kind={kind} data-tone={mark && toneOf(mark.state)} {...asButton}>
      {act && <title>{description}</title>}
      <rect x={x} y={y} width={width} height={height} rx={kind === 'pair' ? height / 2 : height > 40 ? 8 : 5} />
      {meter && (
        <g className="meter">
          <rect x={meter.x} y={meter.y} width={meter.width} height={meter.height} rx={2} />
          <rect x={meter.x} y={meter.y} width={Math.ceil(meter.width * meter.fraction)} height={meter.height} rx={2} />
        </g>
      )}
      {texts.map(({ text, x, y, anchor, role }, index) => (
        <text key={index} x={x} y={y} textAnchor={anchor} className={role}>
          {text}
        </text>
      ))}
      {mark && <Sign state={mark.state} size={14} x={mark.x - 7} y={mark.y - 7} />}
    </g>
  );
}

export function TopologyGraph({ status }: { status: Status }) {
  const { width, height, boxes, lines } = layoutTopology(status);
  const parts = (beneath: boolean) =>
    boxes.filter(({ kind }) => (kind === 'numa') === beneath).map((box) => <Part key={box.id} box={box} />);
  return (
    <svg
      className="topology"
      role="group"
      aria-label="Topology graph"
      viewBox={`${-MARGIN} ${-MARGIN} ${width + 2 * MARGIN} ${height + 2 * MARGIN}`}
      style={{ maxWidth: width * MOST_ZOOM }}
    >
      {parts(true)}
      {lines.map(({ id, kind, path, health }) => (
        <path key={id} d={path} data-kind={kind} data-health={health} data-tone={health && toneOf(health)} />
      ))}
      {parts(false)}
    </svg>
  );
}
