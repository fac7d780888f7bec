import type { ReactNode } from 'react';
import './table.css';

interface TableProps {
  label: string;
  columns: string[];
  /** Its rows. */
  children: ReactNode;
}

export function Table({ label, columns, children }: TableProps) {
  return (
    <div className="table-frame" tabIndex={0} role="group" aria-label={label}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column, index) => (
              <th key={index} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Names and values. An undefined value is left out. */
export function Facts({ facts, inline }: { facts: Record<string, ReactNode>; inline?: boolean }) {
  return (
    <dl className={inline ? 'facts-inline' : 'facts'}>
      {Object.entries(facts).map(
        ([name, value]) =>
          value !== undefined && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
