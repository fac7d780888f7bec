import { existsSync } from 'node:fs';
import { Refusal } from '../../../native-bridge/evidence/refusal';
import { attempt } from '../../../native-bridge/evidence/values';
import type { Plan } from '../../../native-bridge/exchange/coordinator';
import { readJobEnvironment } from '../../../native-bridge/probes/jobs/launch';
import { limitUnderSglang, operatorLimits, readFileLimits } from '../../../native-bridge/probes/limits';
import type { ExchangeRequest } from '../../api/exchange-request';
import { findTempDir } from '../../../native-bridge/probes/system';

type Setting = Pick<Plan, 'limits' | 'env' | 'tempDir' | 'reasons'>;

/** The variables that change what a rank does. Another process's LD_PRELOAD is never loaded into ours. */
const BORROWED = ['TMPDIR', 'TEMP', 'TMP', 'CUDA_VISIBLE_DEVICES', 'CUDA_DEVICE_ORDER'];

function likeProcess(pid: number, ownEnv: NodeJS.ProcessEnv, ownHard: number): Setting {
  if (!existsSync(`/proc/${pid}`)) throw new Refusal(`there is no process ${pid} to test like`);
  const theirs = attempt(() => readFileLimits(pid));
  const variables = readJobEnvironment(pid);
  if (theirs.state !== 'ok') throw new Refusal(`cannot read process ${pid}: ${theirs.reason}`, 'unavailable');
  if (variables.state === 'denied') {
    throw new Refusal(`process ${pid} belongs to another user: run this as that user`, 'unavailable');
  }

  if (variables.state === 'failed') throw new Refusal(`cannot test like process ${pid}: ${variables.reason}`);
  const reasons = [];
  const env = { ...ownEnv };
  if (variables.state === 'ok') for (const name of BORROWED) env[name] = variables.value[name];
  else reasons.push(`The environment is ipcscope's own, since that of process ${pid} is unknown: ${variables.reason}.`);
  if (theirs.value.soft > ownHard) {
    reasons.push(`Process ${pid} may open ${theirs.value.soft} files, but ipcscope's own hard limit is ${ownHard}.`);
  }
  const limits = { soft: Math.min(theirs.value.soft, ownHard), hard: Math.min(theirs.value.hard, ownHard) };
  return {
    limits: { ...limits, source: `process ${pid}` },
    env,
    tempDir: findTempDir(env, pid),
    reasons,
  };
}

function likeShell(env: NodeJS.ProcessEnv): Setting {
  const shell = operatorLimits();
  const soft = limitUnderSglang(shell);
  const source = soft === shell.soft ? 'your shell' : 'your shell, raised as sglang raises it';
  return { limits: { soft, hard: shell.hard, source }, env, tempDir: findTempDir(env), reasons: [] };
}

/** The limits and environment that the ranks run under. */
export function settingFor({ like, nofile }: ExchangeRequest, env: NodeJS.ProcessEnv): Setting {
  const ownHard = readFileLimits(process.pid).hard;
  const setting = like === undefined ? likeShell(env) : likeProcess(like, env, ownHard);
  if (nofile === undefined) return setting;
  if (nofile > ownHard) throw new Refusal(`nofile ${nofile} is above this shell's hard limit of ${ownHard}`);
  return { ...setting, limits: { soft: nofile, hard: ownHard, source: 'the nofile option' } };
}
