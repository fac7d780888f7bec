// The kinds of step, by what each needs.
import type { Fix } from '../../api/finding';

/** What a step is for and what it costs. The functions that take it add the command or snippet. */
export type Purpose = Pick<Fix, 'title' | 'cost'>;

/** A read-only command. */
export const look = (title: string, command: string, root = false): Fix => ({
  title,
  command,
  cost: 'Changes nothing.',
  root,
  restart: 'none',
});

export const jobStep = (title: string, cost: string, command?: string): Fix => ({
  title,
  ...(command && { command }),
  cost,
  root: false,
  restart: 'job',
});

export const rootStep = (title: string, cost: string, command?: string, restart: Fix['restart'] = 'job'): Fix => ({
  ...jobStep(title, cost, command),
  root: true,
  restart,
});

export const rebootStep = (title: string, cost: string, command?: string): Fix =>
  rootStep(title, cost, command, 'reboot');

/** Runs one of our own active tests. */
export const testStep = (title: string, command: string): Fix => ({
  ...look(title, command),
  cost: 'Starts a few short-lived processes, which use a little memory on each GPU that they test.',
});
