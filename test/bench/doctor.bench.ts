import { distPath } from '../../native-bridge/workers/paths';
import { type Row, sideBySide, timeCommand } from './harness';

const GOAL_SECONDS = 5;
const CELLS = 8 * 7 * 4;

function doctor() {
  const { seconds, stdout } = timeCommand(process.execPath, [
    distPath('cli.cjs'),
    'doctor',
    '--demo',
    'nvswitch-8',
    '--json',
  ]);
  const { matrix } = JSON.parse(stdout);
  // Yama may refuse pidfd, but a run that skipped the rest would be timed for nothing.
  const done = matrix.filter(
    ({ outcome, transport }) => outcome === 'verified' || (transport === 'pidfd' && outcome === 'unavailable'),
  );
  if (done.length !== CELLS) throw new Error(`doctor proved ${done.length} of ${CELLS} pairs and transports`);
  return seconds;
}

export default async function (): Promise<Row[]> {
  const { doctor: seconds } = await sideBySide({ doctor }, 3);
  return [
    {
      work: '`doctor` on eight emulated GPUs, 56 ordered pairs × 4 transports, from start to exit',
      ours: `${seconds.toFixed(2)} s`,
      goal: `under ${GOAL_SECONDS} s`,
      met: seconds < GOAL_SECONDS,
    },
  ];
}
