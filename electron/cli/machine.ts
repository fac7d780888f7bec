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
  const { name, dispose } = (await import('../../native-bridge/emulator/play')).playDemo(demo, process.env);
  dispose();
  return name;
}

/** Runs a command that needs Linux, with the environment of this machine or of the `--demo` workstation. */
export async function onMachine<T>({ demo }: MachineFlags, work: (env: NodeJS.ProcessEnv) => Promise<T>): Promise<T> {
  const { requireLinux } = await import('../../native-bridge/probes/system');
  requireLinux();
  if (!demo) return work(process.env);
  const workstation = (await import('../../native-bridge/emulator/play')).playDemo(demo, process.env);
  try {
    return await work(workstation.env);
  } finally {
    workstation.dispose();
  }
}
