import { readFileSync, realpathSync } from 'node:fs';
import type { Gpu } from '../../evidence/gpus';
import { attempt, unread, valueOf } from '../../evidence/values';
import { systemPath } from '../system';

const PCI_ADDRESS = /^[\da-f]{4,}:[\da-f]{2}:[\da-f]{2}\.\d$/;

/** Where /sys puts a device: its folder lies inside those of the bridges above it. */
export function readPciPlace(env: NodeJS.ProcessEnv, busId: string): Pick<Gpu, 'bridges' | 'numaNode'> {
  const folder = systemPath(env, `/sys/bus/pci/devices/${busId}`);
  const above = valueOf(attempt(() => realpathSync.native(folder).split('/').slice(0, -1))) ?? [];
  const numaNode = attempt(() => Number(readFileSync(`${folder}/numa_node`, 'utf8')));
  const unassigned = numaNode.state === 'ok' && !(numaNode.value >= 0);
  return {
    bridges: above.filter((name) => PCI_ADDRESS.test(name)),
    numaNode: unassigned ? unread('unsupported', 'The firmware gives this GPU no NUMA node') : numaNode,
  };
}
