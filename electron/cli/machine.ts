import { Option } from 'commander';

export interface MachineFlags {
  demo?: string | true;
}

export const demoOption = (): Option =>
  new Option('--demo [workstation]', 'use an emulated workstation instead of this machine’s GPUs');

export const jsonOption = (): Option => new Option('--json', 'print JSON');

/** The workstation that `--demo` asks for. A wrong name, or a missing emulator, is refused here. */
export async function workstationOf({ demo }: MachineFlags): Promise<string | undefined> {
  if (!demo) return undefined;
  const { DEFAULT_WORKSTATION, playWorkstation } = await import('../../native-bridge/emulator/play');
  const name = demo === true ? DEFAULT_WORKSTATION : demo;
  playWorkstation(name).dispose();
  return name;
}

/** Runs a command that needs Linux, with the environment of this machine or of the `--demo` workstation. */
export async function onMachine<T>({ demo }: MachineFlags, work: (env: NodeJS.ProcessEnv) => Promise<T>): Promise<T> {
  const { requireLinux } = await import('../engine/platform');
  requireLinux();
  if (!demo) return work(process.env);
  const { DEFAULT_WORKSTATION, playWorkstation } = await import('../../native-bridge/emulator/play');
  const workstation = playWorkstation(demo === true ? DEFAULT_WORKSTATION : demo);
  try {
    return await work(workstation.env);
  } finally {
    workstation.dispose();
  }
}
