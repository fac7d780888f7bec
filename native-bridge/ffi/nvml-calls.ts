import { tolerate } from '../evidence/values';
import { cString, openDriverLibrary } from './driver-library';
import { NVML_ABI } from './nvml-abi';

/** Exact below 2^53, and much cheaper than going through a bigint. */
export const u64At = (buffer: Buffer, at: number): number =>
  buffer.readUInt32LE(at) + buffer.readUInt32LE(at + 4) * 2 ** 32;

/** NVML's `00000000:2A:00.0`, as /sys spells it: `0000:2a:00.0`. */
export const busIdIn = (pciInfo: Buffer): string =>
  cString(pciInfo, NVML_ABI.structs.nvmlPciInfo_t.at.busId)
    .toLowerCase()
    .replace(/^0{1,4}(?=\w{4,}:)/, '');

const TOO_NEW = [
  'SYMBOL_MISSING',
  'NVML_ERROR_FUNCTION_NOT_FOUND',
  'NVML_ERROR_ARGUMENT_VERSION_MISMATCH',
  'NVML_ERROR_INVALID_ARGUMENT',
];

/** Makes the newer call, or the older one if the driver does not know the newer. */
export const orOlder = <T extends object>(newer: () => T, older: () => T): T => tolerate(TOO_NEW, newer) ?? older();

/** Calls NVML's functions by the type of their result. Most write it through their last argument. */
export function openNvmlCalls() {
  const library = openDriverLibrary(NVML_ABI);
  const { call } = library;
  type Call = Parameters<typeof call>;
  // As long as NVML's longest text, and longer than any of its structs that we read.
  const scratch = Buffer.alloc(NVML_ABI.constants.NVML_DEVICE_NAME_V2_BUFFER_SIZE);

  return {
    ...library,
    /** Valid until the next call. */
    struct: (...args: Call) => (call(...args, scratch), scratch),
    /** The same for a struct that begins with the version asked for. */
    versioned(symbol: Call[0], device: bigint, version: number) {
      scratch.fill(0).writeUInt32LE(version);
      return (call(symbol, device, scratch), scratch);
    },
    uint: (...args: Call) => (call(...args, scratch), scratch.readUInt32LE(0)),
    text: (...args: Call) => (call(...args, scratch, scratch.length), cString(scratch)),
  };
}

export type NvmlCalls = ReturnType<typeof openNvmlCalls>;
