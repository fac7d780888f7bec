import { DEFAULT_WORKSTATION, playWorkstation } from '../../native-bridge/emulator/play';

/** Plays the named workstation, or with `true` the default one. Everything that says `--demo` comes through here. */
export function playDemo(asked: string | true, ownEnv: NodeJS.ProcessEnv) {
  const name = asked === true ? DEFAULT_WORKSTATION : asked;
  const { env, dispose } = playWorkstation(name, ownEnv);
  // This host's real jobs are not on the emulated GPUs, and their troubles must not be labelled as emulated.
  return { name, dispose, env: { ...env, IPCSCOPE_WATCH_PID: env.IPCSCOPE_WATCH_PID || String(process.pid) } };
}
