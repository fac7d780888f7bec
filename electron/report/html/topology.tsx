import type { ReactNode } from 'react';
import { toneOf } from '../../present/cells';
import { escapeControls } from '../../present/format';
import type { Status } from '../../api/status';
import { layoutTopology } from '../../present/topology/layout';
import type { Box } from '../../present/topology/shapes';

/** A sign for each state, so that nothing rests on colour, on screen or on paper. */
const SIGNS = {
  verified: '✓',
  failed: '✗',
  error: '✗',
  warning: '!',
  untested: '?',
  partial: '◐',
  unavailable: '–',
  exited: '■',
};

function BoxShape({ box }: { box: Box }): ReactNode {
  const { kind, x, y, width, height, texts, mark, meter } = box;
  return (
    <g className={`box ${kind} is-${mark ? toneOf(mark.state) : 'plain'}`}>
      <title>{escapeControls(box.description)}</title>
      <rect x={x} y={y} width={width} height={height} rx={6} />
      {meter && (
        <>
          <path className="track" d={`M${meter.x} ${meter.y + meter.height / 2}h${meter.width}`} />
          <path className="used" d={`M${meter.x} ${meter.y + meter.height / 2}h${meter.width * meter.fraction}`} />
        </>
      )}
      {texts.map((line, index) => (
        <text key={index} className={line.role} x={line.x} y={line.y} textAnchor={line.anchor}>
          {escapeControls(line.text)}
        </text>
      ))}
      {mark && (
        <text className="sign" x={mark.x} y={mark.y} textAnchor="middle">
          {SIGNS[mark.state]}
        </text>
      )}
    </g>
  );
}

export function TopologyFigure({ status }: { status: Status }): ReactNode {
  const { width, height, boxes, lines } = layoutTopology(status);
  const shapes = (behind: boolean) =>
    boxes.filter(({ kind }) => (kind === 'numa') === behind).map((box, index) => <BoxShape key={index} box={box} />);
  return (
    <figure>
      <svg viewBox={`-2 -2 ${width + 4} ${height + 4}`} width={width + 4} role="img" aria-label="Topology">
        {shapes(true)}
        {lines.map(({ kind, path, health }, index) => (
          <path key={index} className={`line ${kind} is-${health ? toneOf(health) : 'plain'}`} d={path} />
        ))}
        {shapes(false)}
      </svg>
      <figcaption className="muted">
        ✓ verified · ◐ verified one way · ? untested · – unavailable · ✗ failed · ! warning · ■ exited
      </figcaption>
    </figure>
  );
}
