// NCCL's switches.
import { changeLaunch, setEnvironment } from './launch';
import { forServer, frameworkOf, hasFlag, mayBe, serverCommand } from './servers';
import type { Steps } from './steps';

export const ncclP2pOff = setEnvironment(
  'Keep NCCL from using P2P',
  'Traffic between GPUs goes through host memory, which is slower.',
  { NCCL_P2P_DISABLE: '1' },
);

export const cuMemHostOff = setEnvironment(
  'Make NCCL use /dev/shm for host buffers',
  'Needs enough room in /dev/shm; speed is about the same.',
  { NCCL_CUMEM_HOST_ENABLE: '0' },
);

/** sglang sets `variable` to 1 when it has one of `flags`, whatever the user set. Without them its default is 0. */
function featureOff(title: string, cost: string, variable: string, flags: string[]): Steps {
  const byVariable = (where = '') => setEnvironment(`${title}${where}`, cost, { [variable]: '0' });
  return (situation) => {
    if (!mayBe(situation, 'sglang')) return byVariable();
    const command = serverCommand(situation);
    const given = flags.filter((flag) => hasFlag(command, flag));
    if (command && !given.length && !hasFlag(command, '--config')) {
      const { environment } = situation;
      const alreadyOff = environment && (environment[variable] ?? (hasFlag(command, '--nnodes') ? '' : '0')) === '0';
      return !alreadyOff && byVariable();
    }
    const drop = given.length ? given : flags;
    const byFlags = changeLaunch(
      `${title}: start without ${drop.join(' and ')}`,
      `${cost} If you set ${variable} yourself, remove it too.`,
      { drop },
    );
    return [forServer('sglang', byFlags), !frameworkOf(situation) && byVariable(', in any other program')];
  };
}

export const nvlsOff = featureOff('Turn NVLS off', 'Large all-reduces are slower.', 'NCCL_NVLS_ENABLE', [
  '--enable-nccl-nvls',
  '--enable-symm-mem',
]);

export const cuMemOff = featureOff(
  'Make NCCL use legacy IPC',
  'Features that need cuMem, such as NVLS and symmetric memory, are lost.',
  'NCCL_CUMEM_ENABLE',
  ['--enable-symm-mem'],
);
