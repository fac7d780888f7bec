// GPUs, jobs and ranks each have one list of fields. The terminal, the window and reports all draw from those lists.
import type { Status } from '../../api/status';
import { type Cell, isUnsupported, type Table, toned } from '../cells';

export type Surface = 'terminal' | 'window' | 'report';

export interface Context {
  status: Status;
  /** A time as this surface writes it: "3 s ago", "at 12:34:56". */
  when(at: number): string;
}

interface Field<Subject, Around> {
  label: string;
  /** The surfaces that show it at a glance. The window's details show every field. */
  shownIn: Surface[];
  /** Undefined where the field does not apply. */
  cell(subject: Subject, context: Around): Cell | undefined;
}

/** In the order in which they are shown. The terminal has little room, so it shows the key for the label. */
export type Fields<Subject, Around = Context> = Record<string, Field<Subject, Around>>;

export const field = <S, A>(label: string, shownIn: Surface[], cell: Field<S, A>['cell']) => ({ label, shownIn, cell });

export const EVERYWHERE: Surface[] = ['terminal', 'window', 'report'];
export const ONLY_DETAILS: Surface[] = [];

const chosen = <S, A>(fields: Fields<S, A>, surface?: Surface) =>
  Object.entries(fields)
    .filter(([, { shownIn }]) => !surface || shownIn.includes(surface))
    .map(([key, each]) => (surface === 'terminal' ? { ...each, label: key } : each));

/** The labels and cells of one subject. Without a surface, all of them. */
export const fieldList = <S, A>(fields: Fields<S, A>, subject: S, context: A, surface?: Surface) =>
  chosen(fields, surface).flatMap((each): [string, Cell][] => {
    const cell = each.cell(subject, context);
    return cell === undefined ? [] : [[each.label, cell]];
  });

/** A row for each subject. A field that none of them has or supports gets no column. */
export function fieldTable<S, A>(fields: Fields<S, A>, subjects: S[], context: A, surface: Surface): Table {
  const columns = chosen(fields, surface)
    .map(({ label, cell }) => ({ label, cells: subjects.map((subject) => cell(subject, context)) }))
    .filter(({ cells }) => cells.some((cell) => cell !== undefined && !isUnsupported(cell)));
  return {
    head: columns.map(({ label }) => label),
    rows: subjects.map((_subject, row) => columns.map(({ cells }) => cells[row] ?? toned('-', 'muted'))),
  };
}
