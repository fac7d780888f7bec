// GPUs, jobs and ranks each have one list of fields. The terminal, the window and reports all draw from those lists.
import type { Status } from '../../api/status';
import { type Cell, isUnsupported, type Table, toned } from '../cells';

export type Surface = 'terminal' | 'window' | 'report';

export interface Context {
  status: Status;
  /** A time as this surface writes it: "3 s ago", "at 12:34:56". */
  when(at: number): string;
}

interface Field<Subject> {
  label: string;
  /** The surfaces that show it at a glance. The window's details show every field. */
  shownIn?: Surface[];
  /** Undefined where the field does not apply. */
  cell(subject: Subject): Cell | undefined;
}

/** In the order in which they are shown. The terminal has little room, so it shows the key for the label. */
export type Fields<Subject> = Record<string, Field<Subject>>;

export const EVERYWHERE: Surface[] = ['terminal', 'window', 'report'];

function chosen<Subject>(fields: Fields<Subject>, surface?: Surface): Field<Subject>[] {
  return Object.entries(fields)
    .filter(([, { shownIn }]) => !surface || shownIn?.includes(surface))
    .map(([key, field]) => (surface === 'terminal' ? { ...field, label: key } : field));
}

/** The labels and cells of one subject. Without a surface, all of them. */
export const fieldList = <Subject>(fields: Fields<Subject>, subject: Subject, surface?: Surface): [string, Cell][] =>
  chosen(fields, surface).flatMap((field): [string, Cell][] => {
    const cell = field.cell(subject);
    return cell === undefined ? [] : [[field.label, cell]];
  });

/** A row for each subject. A field that none of them has or supports gets no column. */
export function fieldTable<Subject>(fields: Fields<Subject>, subjects: Subject[], surface: Surface): Table {
  const columns = chosen(fields, surface)
    .map(({ label, cell }) => ({ label, cells: subjects.map(cell) }))
    .filter(({ cells }) => cells.some((cell) => cell !== undefined && !isUnsupported(cell)));
  return {
    head: columns.map(({ label }) => label),
    rows: subjects.map((_subject, row) => columns.map(({ cells }) => cells[row] ?? toned('-', 'muted'))),
  };
}
