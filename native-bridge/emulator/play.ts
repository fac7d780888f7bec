import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../evidence/refusal';
import { distPath } from '../workers/paths';
import { controlsOf } from './controls';
import { assembleMachine } from './machine';
import { writeMachineFile } from './machine-file';
import { createStateFolder, readCallCounts, removeStateFolder } from './state-folder';
import { writeIommu, writeSysroot, type IommuType } from './sysroot';
import { DEFAULT_WORKSTATION, WORKSTATIONS } from './workstations';

export { DEFAULT_WORKSTATION, WORKSTATIONS } from './workstations';

const LIBRARIES = distPath('emulator');

/** Why there can be no demo, or undefined when there can. */
export function emulatorUnavailable(): string | undefined {
  if (process.platform !== 'linux') return 'The demo needs Linux.';
  const reasonFile = join(LIBRARIES, 'unavailable.txt');
  if (existsSync(reasonFile)) return readFileSync(reasonFile, 'utf8').trim();
  if (existsSync(join(LIBRARIES, 'libcuda.so.1'))) return undefined;
  return 'The demo’s GPU emulator has not been built. Run `npm run build`.';
}

/** Any program started with the returned `env` finds the named workstation in place of NVIDIA's driver. */
export function playWorkstation(name: string, ownEnv = process.env) {
  const workstation = WORKSTATIONS.find((known) => known.name === name);
  if (!workstation) {
    const names = WORKSTATIONS.map((known) => known.name).join(', ');
    throw new Refusal(`There is no emulated workstation named "${name}". Choose one of: ${names}.`);
  }
  const unavailable = emulatorUnavailable();
  if (unavailable) throw new Refusal(unavailable, 'unavailable');

  const folder = createStateFolder();
  function dispose(): void {
    process.off('exit', dispose);
    removeStateFolder(folder);
  }
  process.on('exit', dispose);

  const machine = assembleMachine(workstation);
  const sysroot = join(folder, 'root');
  writeMachineFile(folder, machine);
  writeSysroot(sysroot, machine);

  const env: NodeJS.ProcessEnv = {
    ...ownEnv,
    LD_LIBRARY_PATH: [LIBRARIES, ownEnv.LD_LIBRARY_PATH].filter(Boolean).join(':'),
    IPCSCOPE_EMULATOR_STATE: folder,
    IPCSCOPE_SYSROOT: sysroot,
  };
  return {
    env,
    dispose,
    ...controlsOf(machine, () => writeMachineFile(folder, machine)),
    setIommu: (type: IommuType) => writeIommu(sysroot, type),
    calls: () => readCallCounts(folder),
    contextsCreated: () => readCallCounts(folder)['contexts created'] ?? 0,
  };
}

/** Plays the named workstation, or with `true` the default one. Everything that says `--demo` comes through here. */
export function playDemo(asked: string | true, ownEnv: NodeJS.ProcessEnv) {
  const name = asked === true ? DEFAULT_WORKSTATION : asked;
  const { env, dispose } = playWorkstation(name, ownEnv);
  // This host's real jobs are not on the emulated GPUs, and their troubles must not be labelled as emulated.
  return { name, dispose, env: { ...env, IPCSCOPE_WATCH_PID: env.IPCSCOPE_WATCH_PID || String(process.pid) } };
}
