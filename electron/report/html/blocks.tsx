import type { ReactNode } from 'react';
import { escapeControls } from '../../present/format';
import type { Block, Part } from '../../present/blocks';
import { type Cell, rich, type Table as Cells } from '../../present/cells';
import { ChartFigure } from './chart';
import { TopologyFigure } from './topology';

/** Text in which backticks mark code, as they do in findings. */
export const Prose = ({ text }: { text: string }): ReactNode =>
  escapeControls(text)
    .split(/`([^`\n]+)`/)
    .map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));

export const Badge = ({ badge }: Pick<Part, 'badge'>): ReactNode =>
  badge && <span className={`badge ${badge.tone}`}>{badge.text}</span>;

export const anchorOf = ({ title }: Part): string => title.toLowerCase().replace(/\W+/g, '-');

function TableCell({ cell }: { cell: Cell }): ReactNode {
  const { text, tone, code } = rich(cell);
  const className = [tone, text.length <= 20 && 'short'].filter(Boolean).join(' ') || undefined;
  return <td className={className}>{code ? <code>{escapeControls(text)}</code> : <Prose text={text} />}</td>;
}

const Table = ({ head, rows }: Cells): ReactNode => (
  <table className={head.length > 12 ? 'dense' : undefined}>
    <thead>
      <tr>
        {head.map((title, column) => (
          <th key={column}>{title}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.map((row, index) => (
        <tr key={index}>
          {row.map((cell, column) => (
            <TableCell key={column} cell={cell} />
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);

function Section({ part, nested }: { part: Part; nested: boolean }): ReactNode {
  const Heading = nested ? 'h3' : 'h2';
  return (
    <section id={nested ? undefined : anchorOf(part)} className={part.badge && `card ${part.badge.tone}`}>
      <Heading>
        <Badge badge={part.badge} /> {escapeControls(part.title)}
      </Heading>
      <Blocks blocks={part.blocks} nested />
    </section>
  );
}

function OneBlock({ block, nested }: { block: Block; nested: boolean }): ReactNode {
  switch (block.kind) {
    case 'part':
      return <Section part={block} nested={nested} />;
    case 'text':
      return (
        <p>
          <Prose text={block.text} />
        </p>
      );
    case 'statement':
      return (
        <p className="statement">
          <strong>
            <Prose text={block.text} />
          </strong>
          <span className="muted">{block.aside}</span>
        </p>
      );
    case 'list':
      return (
        <ul>
          {block.items.map((item, index) => (
            <li key={index}>
              <Prose text={item} />
            </li>
          ))}
        </ul>
      );
    case 'code':
      return <pre>{escapeControls(block.text).trimEnd()}</pre>;
    case 'table':
      return <Table head={block.head} rows={block.rows} />;
    case 'steps':
      return (
        <ol>
          {block.steps.map(({ title, note, blocks }, index) => (
            <li key={index}>
              <strong>
                <Prose text={title} />
              </strong>
              <Blocks blocks={blocks} nested />
              <p className="muted">
                <Prose text={note} />
              </p>
            </li>
          ))}
        </ol>
      );
    case 'topology':
      return <TopologyFigure status={block.status} />;
    case 'charts':
      return (
        <div className="charts">
          {block.charts.map((chart) => (
            <ChartFigure key={chart.title} chart={chart} />
          ))}
        </div>
      );
  }
}

export const Blocks = ({ blocks, nested = false }: { blocks: Block[]; nested?: boolean }): ReactNode =>
  blocks.map((block, index) => <OneBlock key={index} block={block} nested={nested} />);
