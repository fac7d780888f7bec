// The kinds of step, by what each needs.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';

/** One step, several, or a function that fits them to the situation. `false` is a step that does not apply. */
export type Steps = Fix | false | Steps[] | ((situation: Situation) => Steps);

export function fixesFor(steps: Steps, situation: Situation): Fix[] {
  if (typeof steps === 'function') return fixesFor(steps(situation), situation);
  if (Array.isArray(steps)) return steps.flatMap((each) => fixesFor(each, situation));
  return steps ? [steps] : [];
}

export function onlyIf(applies: (situation: Situation) => boolean, steps: Steps): Steps {
  return (situation) => applies(situation) && steps;
}

export const jobStep = (title: string, cost: string, command?: string): Fix => ({
  title,
  ...(command && { command }),
  cost,
  root: false,
  restart: 'job',
});

export const programStep = (title: string) => jobStep(title, 'A change to the program.');

export const snippetStep = (title: string, cost: string, file: string, lines: string[]): Fix => ({
  ...jobStep(title, cost),
  snippet: { file, text: lines.join('\n') },
});

export const rootStep = (title: string, cost: string, command?: string, restart: Fix['restart'] = 'job'): Fix => ({
  ...jobStep(title, cost, command),
  root: true,
  restart,
});

export const rebootStep = (title: string, cost: string, command?: string) => rootStep(title, cost, command, 'reboot');

/** A command that only gathers evidence. */
export function look(title: string, command: string, cost = 'Changes nothing.'): Fix {
  return { title, command, cost, root: command.startsWith('sudo '), restart: 'none' };
}

/** Runs one of our own active tests. */
export const testStep = (title: string, command: string) =>
  look(title, command, 'Starts a few short-lived processes, which use a little memory on each GPU that they test.');
