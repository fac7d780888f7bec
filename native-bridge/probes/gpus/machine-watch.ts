import type { Reading } from '../../evidence/reading';
import { unread, valueOf } from '../../evidence/values';
import type { Nvml } from '../../ffi/nvml';
import { driverReading } from './driver-reading';
import { watchGpu, type GpuWatch } from './gpu-watch';
import type { NvmlChanges, NvmlPair } from './nvml-protocol';
import { watchXids } from './xid-watch';

const PCIE_GPUS_PER_TURN = 2;
const PCIE_TURN_GAP_MS = 500;

function readPairs(nvml: Nvml, gpus: GpuWatch[]): NvmlPair[] {
  return gpus.flatMap(({ device: first }, a) =>
    gpus.slice(a + 1).map(({ device: second }, offset) => {
      const ask = <T>(query: (first: bigint, second: bigint) => T): Reading<T> =>
        first === undefined || second === undefined
          ? unread('failed', 'One of the two GPUs cannot be opened')
          : driverReading(() => query(first, second));
      return { a, b: a + 1 + offset, ancestor: ask(nvml.ancestor), p2p: ask(nvml.p2p) };
    }),
  );
}

/** Follows every GPU of an initialised NVML. `onProgress` is called as each one is opened. */
export function watchMachine(nvml: Nvml, env: NodeJS.ProcessEnv, onProgress: () => void) {
  const gpus = Array.from({ length: nvml.deviceCount() }, (_, index) => (onProgress(), watchGpu(nvml, index, env)));
  const readXids = watchXids(nvml, gpus.map(({ device }) => device));
  const migModes: (boolean | undefined)[] = [];
  let pairs: NvmlPair[] | undefined = readPairs(nvml, gpus);
  let pcieTurn = 0;
  let pcieTurnAt = 0;

  function sampleGpu(gpu: GpuWatch, index: number) {
    const changes = gpu.sample();
    const mig = valueOf(changes.mig);
    const switched = mig !== undefined && mig !== (migModes[index] ?? mig);
    migModes[index] = mig ?? migModes[index];
    if (!switched) return changes;
    // MIG decides what a GPU supports, P2P included, so all of that is asked afresh.
    const fresh = (gpus[index] = watchGpu(nvml, index, env));
    pairs = readPairs(nvml, gpus);
    return fresh.sample();
  }

  return {
    /** Throws when the driver as a whole is gone. */
    sample(): NvmlChanges {
      const changes = { gpus: gpus.map(sampleGpu), pairs, newXids: readXids() };
      pairs = undefined;
      // Asked last, so that the readings of a driver that went away meanwhile are never passed on.
      if (nvml.deviceCount() !== gpus.length) throw new Error('the number of GPUs has changed');
      return changes;
    },
    /** For the time between samples. The GPUs take turns, so that it stays short however many there are. */
    measureSlowFields(): void {
      if (Math.abs(Date.now() - pcieTurnAt) < PCIE_TURN_GAP_MS) return;
      for (let done = 0; done < Math.min(PCIE_GPUS_PER_TURN, gpus.length); done++) {
        gpus[pcieTurn++ % gpus.length]?.measurePcieRates();
      }
      pcieTurnAt = Date.now();
    },
  };
}
