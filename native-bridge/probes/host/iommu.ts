import { readFileSync } from 'node:fs';
import type { Gpu } from '../../evidence/gpus';
import type { P2pBlockers } from '../../evidence/host';
import type { Reading } from '../../evidence/reading';
import { attempt, ok, unread, valueOf } from '../../evidence/values';
import { readSystemText, systemPath } from '../system';

const DEVICES = '/sys/bus/pci/devices';
const EXTENDED_START = 0x100;
const ACS_CAPABILITY = 0x0d;
const ACS_CONTROL_OFFSET = 6;
const REQUEST_OR_COMPLETION_REDIRECT = 0x4 | 0x8;

/** Walks the extended capabilities in a device's configuration space. */
function acsRedirects(config: Buffer): Reading<boolean> {
  // The kernel cuts the file short for anyone without CAP_SYS_ADMIN. A whole 256 bytes is a device with no extensions.
  if (config.length < EXTENDED_START) return unread('denied', 'only root can read ACS settings');
  const seen = new Set<number>();
  for (let at = EXTENDED_START; at >= EXTENDED_START && at + 8 <= config.length && !seen.has(at);) {
    seen.add(at);
    const header = config.readUInt32LE(at);
    if ((header & 0xffff) === ACS_CAPABILITY) {
      return ok((config.readUInt16LE(at + ACS_CONTROL_OFFSET) & REQUEST_OR_COMPLETION_REDIRECT) !== 0);
    }
    at = (header >>> 20) & ~3;
  }
  return ok(false);
}

function readBridge(env: NodeJS.ProcessEnv, busId: string): Reading<boolean> {
  const config = attempt(() => readFileSync(systemPath(env, `${DEVICES}/${busId}/config`)));
  return config.state === 'ok' ? acsRedirects(config.value) : config;
}

export function readP2pBlockers(env: NodeJS.ProcessEnv, gpus: Pick<Gpu, 'index' | 'busId' | 'bridges'>[]): P2pBlockers {
  const words = valueOf(readSystemText(env, '/proc/cmdline', (text) => text.split(/\s+/))) ?? [];
  return {
    kernelOptions: words.filter((word) => /^(\w+_)?iommu[=.]/.test(word)),
    gpus: gpus.map(({ index, busId, bridges }) => ({
      index,
      busId,
      iommu: readSystemText(env, `${DEVICES}/${busId}/iommu_group/type`, String),
      bridges: bridges.map((bridge) => ({ busId: bridge, redirects: readBridge(env, bridge) })),
    })),
  };
}
