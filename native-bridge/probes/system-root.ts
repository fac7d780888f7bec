import { join } from 'node:path';

/**
 * The path of a host-wide file under /sys, /dev, /etc or /proc (never /proc/PID). IPCSCOPE_SYSROOT moves them all,
 * for a container that has the host's mounted elsewhere, for an emulated workstation and for tests.
 */
export const systemPath = (env: NodeJS.ProcessEnv, path: string): string => join(env.IPCSCOPE_SYSROOT ?? '/', path);
