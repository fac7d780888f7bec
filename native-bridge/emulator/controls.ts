import { Refusal } from '../evidence/refusal';
import type { EmulatedLink, Machine } from './machine';

function pick<T>(items: T[], index: number, what: string): T {
  const item = items[index];
  if (!item) throw new Refusal(`The emulated workstation has no ${what} ${index}.`);
  return item;
}

/** Ways to break and repair a running workstation. `publish` shows each change to the programs running on it. */
export function controlsOf(machine: Machine, publish: () => void) {
  const gpuAt = (gpu: number) => pick(machine.gpus, gpu, 'GPU');
  const linkAt = (gpu: number, link: number) => pick(gpuAt(gpu).nvlinks, link, 'NVLink');
  function set<T extends object>(target: T, change: Partial<T>): void {
    Object.assign(target, change);
    publish();
  }

  return {
    /** Unloading ends every session for good. `mismatch` only refuses new ones. */
    setDriver: (driverState: Machine['driverState']) =>
      set(machine, { driverState, driverLoads: machine.driverLoads + Number(driverState === 'unloaded') }),
    /** Ends every session, and brings back a hung driver and lost GPUs. */
    restartDriver() {
      for (const gpu of machine.gpus) gpu.lost = false;
      set(machine, { driverState: 'ok', driverLoads: machine.driverLoads + 1 });
    },
    /** A CUresult such as 802, or 0 to let cuInit succeed again. */
    failCudaInit: (cudaInitResult: number) => set(machine, { cudaInitResult }),
    /** Makes one function, named by its exported symbol, return that result. 0 makes it work again. */
    failCall: (call: string, result: number) => set(machine, { failing: { call, result } }),
    loseGpu: (gpu: number) => set(gpuAt(gpu), { lost: true }),
    setMig: (gpu: number, migOn: boolean) => set(gpuAt(gpu), { migOn }),
    setBar1: (gpu: number, bar1Bytes: number) => set(gpuAt(gpu), { bar1Bytes }),
    setNvLink: (gpu: number, link: number, up: boolean) => set(linkAt(gpu, link), { up }),
    /** Adds to the link's counters. */
    countLinkErrors(gpu: number, link: number, { replay = 0, recovery = 0, crc = 0 }: Partial<EmulatedLink['errors']>) {
      const { errors } = linkAt(gpu, link);
      set(errors, { replay: errors.replay + replay, recovery: errors.recovery + recovery, crc: errors.crc + crc });
    },
    raiseXid(gpu: number, code: number) {
      gpuAt(gpu);
      set(machine, { xids: [...machine.xids, { gpu, code }] });
    },
  };
}
