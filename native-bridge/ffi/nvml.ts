import { tolerate } from '../evidence/values';
import { NVML_ABI } from './nvml-abi';
import { openNvmlCalls } from './nvml-calls';
import { counterQueries, linkQueries } from './nvml-links';
import { deviceQueries } from './nvml-device';

const { constants: C, structs } = NVML_ABI;

/** Loads NVML without initialising it. This and every method throw DriverError. A device is its handle. */
export function loadNvml() {
  const calls = openNvmlCalls();
  const { call, struct, uint, text } = calls;
  const event = Buffer.alloc(structs.nvmlEventData_t.size);

  return {
    workstation: calls.workstation,
    init: () => call('nvmlInit_v2'),
    driverVersion: () => text('nvmlSystemGetDriverVersion'),
    cudaVersion() {
      const version = uint('nvmlSystemGetCudaDriverVersion_v2');
      return `${Math.floor(version / 1000)}.${Math.floor((version % 1000) / 10)}`;
    },
    deviceCount: () => uint('nvmlDeviceGetCount_v2'),
    /** Wakes the GPU, which takes seconds without persistence mode. */
    device: (index: number) => struct('nvmlDeviceGetHandleByIndex_v2', index).readBigUInt64LE(),
    ...deviceQueries(calls),
    ...linkQueries(calls),
    ...counterQueries(calls),

    createEventSet: () => struct('nvmlEventSetCreate').readBigUInt64LE(),
    listenForXids: (device: bigint, set: bigint) =>
      call('nvmlDeviceRegisterEvents', device, C.nvmlEventTypeXidCriticalError, set),
    /** Does not wait. */
    nextXid(set: bigint): { device: bigint; xid: number } | undefined {
      const { at } = structs.nvmlEventData_t;
      return tolerate(['NVML_ERROR_TIMEOUT'], () => {
        call('nvmlEventSetWait_v2', set, event, 0);
        return { device: event.readBigUInt64LE(at.device), xid: event.readUInt32LE(at.eventData) };
      });
    },
  };
}

export type Nvml = ReturnType<typeof loadNvml>;
