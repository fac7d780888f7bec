// Turns off the all-reduces through which sglang and vLLM share memory themselves.
import { orUndefined } from '../../../native-bridge/evidence/values';
import type { Situation } from '../suspicion';
import { changeLaunch, type LaunchChange, setEnvironment } from './launch';
import { flagValue, forServer, hasFlag, hasRelease, serverCommand } from './servers';
import type { Steps } from './steps';

const NO_CUSTOM = '--disable-custom-all-reduce';
const TORCH_SYMMETRIC = '--enable-torch-symm-mem';
const USE_NCCL = 'Use NCCL for all-reduce';
const SYMMETRIC_OFF = 'Turn the symmetric-memory all-reduce off';
const NCCL_COST = 'Small batches decode somewhat more slowly.';
const FUSION_ON_SINCE = '0.16';

const lacking = (command: string[] | undefined, flag: string) => (hasFlag(command, flag) ? [] : [flag]);

/** vLLM keeps only the last compilation config, so the setting must join one that the command already has. */
function fusionOff(command: string[] = []): LaunchChange {
  if (command.some((word) => /fuse_allreduce_rms\W+false/i.test(word))) return {};
  for (const flag of ['--compilation-config', '-cc']) {
    const config = orUndefined(() => JSON.parse(flagValue(command, flag) ?? ''));
    if (!config || typeof config !== 'object') continue;
    const merged = { ...config, pass_config: { ...config.pass_config, fuse_allreduce_rms: false } };
    return { replace: [flag], add: [flag, JSON.stringify(merged)] };
  }
  const flag = command.some((word) => word.startsWith('-cc.')) ? '-cc' : '--compilation-config';
  return { add: [`${flag}.pass_config.fuse_allreduce_rms=false`] };
}

function inVllm(situation: Situation): Steps {
  const command = serverCommand(situation);
  const fuses = hasRelease(situation, 'vllm', FUSION_ON_SINCE);
  const fusion = fuses === false ? {} : fusionOff(command);
  const add = [...lacking(command, NO_CUSTOM), ...(fusion.add ?? [])];
  const names = ['VLLM_ALLREDUCE_USE_FLASHINFER', 'VLLM_ALLREDUCE_USE_SYMM_MEM'];
  if (!add.length && names.every((name) => situation.environment?.[name] === '0')) return false;
  const older =
    fuses === undefined && fusion.add ? ` Before vLLM ${FUSION_ON_SINCE}, leave out fuse_allreduce_rms.` : '';
  const joined =
    command || !fusion.add ? '' : ' If you already pass a compilation config, set fuse_allreduce_rms in it.';
  const set = Object.fromEntries(names.map((name) => [name, '0']));
  return changeLaunch(USE_NCCL, `${NCCL_COST}${joined}${older}`, { ...fusion, add, set });
}

function inSglang(situation: Situation, title: string): Steps {
  const command = serverCommand(situation);
  const add = lacking(command, NO_CUSTOM);
  const drop = hasFlag(command, TORCH_SYMMETRIC) ? [TORCH_SYMMETRIC] : [];
  const cost = `${NCCL_COST}${command ? '' : ` Also remove ${TORCH_SYMMETRIC}, if you pass it.`}`;
  return add.length + drop.length > 0 && changeLaunch(title, cost, { add, drop });
}

export const customAllReduceOff = [
  forServer('sglang', (situation) => inSglang(situation, USE_NCCL)),
  forServer('vllm', inVllm),
];

/** sglang's custom all-reduce keeps its workspace in symmetric memory. */
export const symmetricMemoryOff = [
  forServer('sglang', (situation) => inSglang(situation, SYMMETRIC_OFF)),
  forServer(
    'vllm',
    setEnvironment(SYMMETRIC_OFF, 'All-reduce is somewhat slower.', { VLLM_ALLREDUCE_USE_SYMM_MEM: '0' }),
  ),
];
