import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { inContainer, setContainer, setUnit, snippetStep, thenRelaunch } from './launch';
import { jobStep, rootStep } from './steps';

/** sglang asks for this at start, and keeps its old limit if the hard one is lower. */
const SGLANG_WANTS = 65535;
/** The kernel's default fs.nr_open, above which no limit can be set. */
const KERNEL_ALLOWS = 1_048_576;

/** The steps that give the job enough open files. */
export function raiseFileLimit(situation: Situation): (Fix | false)[] {
  const { launch, limits, neededFds = 0, pid } = situation;
  const wanted = Math.min(KERNEL_ALLOWS, Math.max(SGLANG_WANTS, 2 * neededFds, 2 * (limits?.soft ?? 0)));
  const purpose = {
    title: `Raise the job’s open-file limit to ${wanted}`,
    cost: 'Safe: a limit reserves nothing. It only delays a real leak.',
  };
  if (launch?.kind === 'systemd') return [setUnit(situation, purpose, [`LimitNOFILE=${wanted}`])];
  if (inContainer(situation)) {
    const step = setContainer(situation, purpose, {
      docker: `--ulimit nofile=${wanted}:${wanted}`,
      compose: ['ulimits:', `  nofile: { soft: ${wanted}, hard: ${wanted} }`],
      // A pod has no field for limits. `sh` takes the container's `args` as the command to run.
      kubernetes: [
        'containers:',
        `  - command: ["sh", "-c", "ulimit -n \\"$$(ulimit -Hn)\\" && exec \\"$@\\"", "sh"] # args: the whole command`,
      ],
    });
    if (launch?.kind !== 'kubernetes') return [step];
    const node = {
      title: 'If the hard limit is too low, raise it on the node',
      cost: 'Applies to every new container on the node.',
    };
    return [
      { ...step, title: 'Raise the job’s open-file limit to the container’s hard limit' },
      setUnit({ launch: { kind: 'systemd', name: 'containerd.service' } }, node, [`LimitNOFILE=${wanted}`]),
    ];
  }

  const hard = limits?.hard ?? Infinity;
  const within = Math.min(wanted, hard);
  const softIsEnough = within > (limits?.soft ?? 0) && within >= neededFds;
  return [
    softIsEnough &&
      jobStep(
        `Raise the open-file limit to ${within} in the shell that starts the job`,
        purpose.cost,
        thenRelaunch(situation, `ulimit -Sn ${within}`),
      ),
    hard < wanted &&
      rootStep(
        `Raise this shell’s hard limit, which is ${hard}`,
        'Lasts as long as this shell.',
        thenRelaunch(situation, `sudo prlimit --pid $$ --nofile=${wanted}:${wanted}`),
      ),
    pid !== undefined &&
      rootStep(
        `Or raise the limit of process ${pid} while it runs`,
        'Helps only a rank that has not failed yet, and only this one.',
        `sudo prlimit --pid ${pid} --nofile=${wanted}:${Math.max(wanted, limits?.hard ?? 0)}`,
        'none',
      ),
    {
      ...snippetStep(
        { title: 'Raise the limit for every login', cost: 'Applies to all users but root, from their next login.' },
        '/etc/security/limits.d/90-nofile.conf',
        [`* soft nofile ${wanted}`, `* hard nofile ${Math.max(wanted, limits?.hard ?? KERNEL_ALLOWS)}`],
      ),
      root: true,
    },
  ];
}
