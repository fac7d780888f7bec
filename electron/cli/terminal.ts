import Table from 'cli-table3';
import { inert } from '../api/format';
import { colours } from './colours';

export const EXIT = { ok: 0, error: 1, usage: 2, unknown: 3 } as const;

export { inert };

const NO_BORDERS = Object.fromEntries(
  ['top', 'bottom']
    .flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`])
    .concat('left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid', 'middle')
    .map((name) => [name, '']),
);

/** Aligned columns. Every cell is made inert. */
export function table(head: string[], rows: (string | number)[][]): string {
  const drawn = new Table({
    head: head.map((title) => colours.dim(inert(title))),
    chars: NO_BORDERS,
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 2 },
  });
  drawn.push(...rows.map((row) => row.map((cell) => inert(String(cell)))));
  return drawn.toString().replace(/ +$/gm, '');
}

/** Progress goes to stderr: one rewritten line on a terminal, else a line for each change. */
export function progressLine(): { show(text: string): void; clear(): void } {
  const { stderr } = process;
  let last = '';
  return {
    show(text) {
      if (text === last) return;
      last = text;
      stderr.write(stderr.isTTY ? `\r\x1b[K${inert(text).slice(0, (stderr.columns || 80) - 1)}` : `${inert(text)}\n`);
    },
    clear() {
      if (stderr.isTTY && last) stderr.write('\r\x1b[K');
    },
  };
}

/** Aborts on Ctrl-C, SIGTERM or a closed terminal, so that a command can clean up and say what it had. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => controller.abort());
  return controller.signal;
}
