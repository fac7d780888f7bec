import picocolors from 'picocolors';

const { stdout, stderr, env } = process;

/** Only on a terminal. Left to itself, picocolors also colours pipes and files on Windows and wherever CI is set. */
export const colours = picocolors.createColors(
  Boolean(stdout.isTTY && stderr.isTTY && !env.NO_COLOR && env.TERM !== 'dumb'),
);
