// The files under /sys, /proc and /dev that ipcscope reads of a workstation, for IPCSCOPE_SYSROOT.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Machine } from './machine';

const IOMMU_GROUP = 'sys/kernel/iommu_groups/0';
const CONFIG_SPACE_BYTES = 4096;

/** Settings that a test on the emulator really runs under, and so are this host's own. */
const REAL_FILES = ['proc/sys/kernel/random', 'proc/sys/kernel/yama', 'proc/sys/kernel/osrelease'];

function write(root: string, path: string, content: string | Buffer): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), typeof content === 'string' ? `${content}\n` : content);
}

function link(root: string, path: string, target: string): void {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  symlinkSync(target.startsWith('/') ? target : relative(dirname(path), target), join(root, path));
}

/** `route` is the bridges above the device, outermost first, and then the device. */
function addPciDevice(root: string, route: string[], files: Record<string, string | Buffer>): void {
  const folder = join('sys/devices', `pci${route[0]?.slice(0, 7)}`, ...route);
  for (const [name, content] of Object.entries(files)) write(root, join(folder, name), content);
  link(root, join(folder, 'iommu_group'), IOMMU_GROUP);
  link(root, `sys/bus/pci/devices/${route.at(-1)}`, folder);
}

function addPciTree(root: string, { gpus, nvswitches }: Machine): void {
  const bridgesAdded = new Set<string>();
  for (const { bridges, busId, numaNode } of gpus) {
    bridges.forEach((bridge, depth) => {
      if (bridgesAdded.has(bridge)) return;
      bridgesAdded.add(bridge);
      // An empty list of capabilities: no ACS.
      addPciDevice(root, bridges.slice(0, depth + 1), { config: Buffer.alloc(CONFIG_SPACE_BYTES) });
    });
    addPciDevice(root, [...bridges, busId], { numa_node: String(numaNode) });
  }
  for (const busId of nvswitches) {
    write(root, `proc/driver/nvidia-nvswitch/devices/${busId}/information`, `Bus Location: ${busId}`);
  }
}

export function writeIommu(root: string, type: 'identity' | 'DMA' | 'DMA-FQ'): void {
  write(root, `${IOMMU_GROUP}/type`, type);
  write(root, 'proc/cmdline', `BOOT_IMAGE=/boot/vmlinuz ro quiet${type === 'identity' ? ' iommu=pt' : ''}`);
}

export function writeSysroot(root: string, machine: Machine): void {
  addPciTree(root, machine);
  writeIommu(root, 'identity');
  for (const path of REAL_FILES) link(root, path, `/${path}`);

  const nodes = machine.numaNodes > 1 ? `0-${machine.numaNodes - 1}` : '0';
  for (const name of ['has_cpu', 'has_memory']) write(root, `sys/devices/system/node/${name}`, nodes);

  const module = `NVRM version: NVIDIA UNIX x86_64 Kernel Module  ${machine.driverVersion}  Release Build`;
  write(root, 'proc/driver/nvidia/version', module);
  write(root, 'proc/devices', 'Character devices:\n195 nvidiactl\n234 nvidia-caps-imex-channels\n\nBlock devices:');
  if (machine.imexChannel) write(root, 'dev/nvidia-caps-imex-channels/channel0', '');
}
