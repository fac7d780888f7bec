// Turns off the all-reduces through which sglang and vLLM share memory themselves.
import type { Fix } from '../../api/finding';
import type { Situation } from '../suspicion';
import { changeLaunch, type LaunchChange, setEnvironment } from './launch';
import { flagValue, hasFlag, hasRelease, mayBe, serverCommand, titleFor } from './servers';

const NO_CUSTOM = '--disable-custom-all-reduce';
const TORCH_SYMMETRIC = '--enable-torch-symm-mem';
const TO_NCCL = { title: 'Use NCCL for all-reduce', cost: 'Small batches decode somewhat more slowly.' };
const FUSION_ON_SINCE = '0.16';

const lacking = (command: string[] | undefined, flag: string) => (hasFlag(command, flag) ? [] : [flag]);

function parsedObject(text = ''): { pass_config?: object } | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** vLLM keeps only the last compilation config, so the setting must join one that the command already has. */
function fusionOff(command: string[] = []): LaunchChange {
  if (command.some((word) => /fuse_allreduce_rms\W+false/i.test(word))) return {};
  for (const flag of ['--compilation-config', '-cc']) {
    const config = parsedObject(flagValue(command, flag));
    if (!config) continue;
    const merged = { ...config, pass_config: { ...config.pass_config, fuse_allreduce_rms: false } };
    return { replace: [flag], add: [flag, JSON.stringify(merged)] };
  }
  const flag = command.some((word) => word.startsWith('-cc.')) ? '-cc' : '--compilation-config';
  return { add: [`${flag}.pass_config.fuse_allreduce_rms=false`] };
}

function inVllm(situation: Situation): Fix | false {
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
  return changeLaunch(
    situation,
    { title: titleFor(situation, 'vllm', TO_NCCL.title), cost: `${TO_NCCL.cost}${joined}${older}` },
    { ...fusion, add, set: Object.fromEntries(names.map((name) => [name, '0'])) },
  );
}

function inSglang(situation: Situation, title: string): Fix | false {
  const command = serverCommand(situation);
  const add = lacking(command, NO_CUSTOM);
  const drop = hasFlag(command, TORCH_SYMMETRIC) ? [TORCH_SYMMETRIC] : [];
  const cost = `${TO_NCCL.cost}${command ? '' : ` Also remove ${TORCH_SYMMETRIC}, if you pass it.`}`;
  return (
    add.length + drop.length > 0 &&
    changeLaunch(situation, { title: titleFor(situation, 'sglang', title), cost }, { add, drop })
  );
}

/** One step for each server that the job may be. */
export const customAllReduceOff = (situation: Situation): Fix[] =>
  [
    mayBe(situation, 'sglang') && inSglang(situation, TO_NCCL.title),
    mayBe(situation, 'vllm') && inVllm(situation),
  ].filter((step) => step !== false);

/** One step for each server that the job may be. sglang's custom all-reduce keeps its workspace in symmetric memory. */
export function symmetricMemoryOff(situation: Situation): Fix[] {
  const title = 'Turn the symmetric-memory all-reduce off';
  return [
    mayBe(situation, 'sglang') && inSglang(situation, title),
    mayBe(situation, 'vllm') &&
      setEnvironment(
        situation,
        { title: titleFor(situation, 'vllm', title), cost: 'All-reduce is somewhat slower.' },
        { VLLM_ALLREDUCE_USE_SYMM_MEM: '0' },
      ),
  ].filter((step) => step !== false);
}
