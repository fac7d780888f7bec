// NCCL's switches.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { changeLaunch, setEnvironment } from './launch';
import { hasFlag, isServer, mayBe, serverCommand, titleFor } from './servers';
import type { Purpose } from './steps';

export const ncclP2pOff = (situation: Situation): Fix =>
  setEnvironment(
    situation,
    { title: 'Keep NCCL from using P2P', cost: 'Traffic between GPUs goes through host memory, which is slower.' },
    { NCCL_P2P_DISABLE: '1' },
  );

export const cuMemHostOff = (situation: Situation): Fix =>
  setEnvironment(
    situation,
    {
      title: 'Make NCCL use /dev/shm for host buffers',
      cost: 'Needs enough room in /dev/shm; speed is about the same.',
    },
    { NCCL_CUMEM_HOST_ENABLE: '0' },
  );

/** sglang sets `variable` to 1 when it has one of `flags`, whatever the user set. Without them its default is 0. */
function featureOff(situation: Situation, purpose: Purpose, variable: string, flags: string[]): Fix[] {
  const byVariable = (title: string) => setEnvironment(situation, { ...purpose, title }, { [variable]: '0' });
  if (!mayBe(situation, 'sglang')) return [byVariable(purpose.title)];

  const command = serverCommand(situation);
  const given = flags.filter((flag) => hasFlag(command, flag));
  if (command && !given.length && !hasFlag(command, '--config')) {
    const { environment } = situation;
    const alreadyOff = environment && (environment[variable] ?? (hasFlag(command, '--nnodes') ? '' : '0')) === '0';
    return alreadyOff ? [] : [byVariable(purpose.title)];
  }
  const drop = given.length ? given : flags;
  const byFlags = changeLaunch(
    given.length ? situation : { ...situation, command: undefined },
    {
      title: titleFor(situation, 'sglang', `${purpose.title}: start without ${drop.join(' and ')}`),
      cost: `${purpose.cost} If you set ${variable} yourself, remove it too.`,
    },
    { drop },
  );
  return isServer(situation, 'sglang') ? [byFlags] : [byFlags, byVariable(`${purpose.title}, in any other program`)];
}

export const nvlsOff = (situation: Situation): Fix[] =>
  featureOff(situation, { title: 'Turn NVLS off', cost: 'Large all-reduces are slower.' }, 'NCCL_NVLS_ENABLE', [
    '--enable-nccl-nvls',
    '--enable-symm-mem',
  ]);

export const cuMemOff = (situation: Situation): Fix[] =>
  featureOff(
    situation,
    {
      title: 'Make NCCL use legacy IPC',
      cost: 'Features that need cuMem, such as NVLS and symmetric memory, are lost.',
    },
    'NCCL_CUMEM_ENABLE',
    ['--enable-symm-mem'],
  );
