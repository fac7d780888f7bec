// Switches of sglang, vLLM, PyTorch and NCCL that several causes share.
import type { Fix } from '../../api/finding';
import { ALLOCATOR_VARIABLES } from '../allocator';
import type { Situation } from '../suspicion';
import { addFlags, inContainer, setEnvironment } from './launch';
import { shellQuote } from './quote';
import { jobStep, look } from './steps';

/** Keeps the allocator's other options, in whichever of its two variables the job uses. */
export function expandableSegmentsOff(situation: Situation): Fix {
  const { environment = {} } = situation;
  const used = ALLOCATOR_VARIABLES.filter((name) => environment[name]);
  const without = (name: string) =>
    [
      ...(environment[name]?.split(',') ?? []).filter((option) => !option.includes('expandable_segments')),
      'expandable_segments:False',
    ].join(',');
  return setEnvironment(
    situation,
    {
      title: 'Turn PyTorch’s expandable segments off',
      cost: 'GPU memory fragments more, so a job that only just fits may run out. Check that no launcher turns them on again.',
    },
    Object.fromEntries((used.length ? used : ALLOCATOR_VARIABLES).map((name) => [name, without(name)])),
  );
}

/** Whether the job is one of these servers, or may be. */
export const mayBe = ({ framework }: Situation, ...servers: ('sglang' | 'vllm')[]): boolean =>
  framework === undefined || servers.some((server) => server === framework);

const NO_CUSTOM_ALL_REDUCE = '--disable-custom-all-reduce';

export const customAllReduceOff = (situation: Situation): Fix | false =>
  mayBe(situation, 'sglang', 'vllm') &&
  !situation.command?.includes(NO_CUSTOM_ALL_REDUCE) &&
  addFlags(situation, { title: 'Leave all-reduce to NCCL', cost: 'Small batches decode somewhat more slowly.' }, [
    NO_CUSTOM_ALL_REDUCE,
  ]);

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

export const symmetricMemoryOff = (situation: Situation): Fix | false =>
  mayBe(situation, 'vllm') &&
  setEnvironment(
    situation,
    { title: 'In vLLM, turn the symmetric-memory all-reduce off', cost: 'All-reduce is somewhat slower.' },
    { VLLM_ALLREDUCE_USE_SYMM_MEM: '0' },
  );

const pip = ({ python = 'python3' }: Situation, rest: string): string => `${shellQuote(python)} -m pip ${rest}`;

/** `why` says what the newer release has. */
export function upgrade(situation: Situation, name: 'sglang' | 'vllm' | 'torch', why: string): Fix {
  const cost = 'A new release may change other behaviour and pull in other packages.';
  return inContainer(situation)
    ? jobStep(`Use an image whose ${name} ${why}`, cost)
    : jobStep(`Upgrade to a ${name} that ${why}`, cost, pip(situation, `install --upgrade ${name}`));
}

export function reinstallSglang(situation: Situation): Fix {
  const { packageVersion } = situation;
  const title = 'Give every rank the same, unedited sglang';
  if (inContainer(situation)) {
    return jobStep(`${title}: start them all from one image digest`, 'Discards changes made inside the containers.');
  }
  const requirement = shellQuote(packageVersion ? `sglang==${packageVersion}` : 'sglang');
  return jobStep(
    title,
    `Discards edits to the installed files.${packageVersion ? '' : ' Add ==VERSION, or it installs the latest release.'}`,
    pip(situation, `install --force-reinstall --no-deps ${requirement}`),
  );
}

const builds = ({ python }: Situation) => `ipcscope builds${python ? ` --python ${shellQuote(python)}` : ''}`;

export const compareBuilds = (situation: Situation): Fix => look('Compare the sglang of every rank', builds(situation));

/** For a packet that no released sglang sends or refuses. */
export const mendProtocol = (situation: Situation): (Fix | false)[] => [
  compareBuilds(situation),
  {
    ...look('See what that sglang really puts on the wire', `${builds(situation)} --test`),
    cost: 'Runs the installed send and receive code. It needs no GPU.',
  },
  reinstallSglang(situation),
  customAllReduceOff(situation),
];
