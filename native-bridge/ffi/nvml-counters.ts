import { NVML_ABI } from './nvml-abi';
import { u64At, type NvmlCalls } from './nvml-calls';

const { constants: C } = NVML_ABI;
const { size, at } = NVML_ABI.structs.nvmlFieldValue_t;

const ALL_LINKS = 0xffffffff;
const KIB = 1024;

const ERROR_FIELDS = [
  C.NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY,
  C.NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY,
  C.NVML_FI_DEV_NVLINK_ERROR_DL_CRC,
];
const TRAFFIC_FIELDS = [C.NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, C.NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX];

export type LinkErrors = Record<'replay' | 'recovery' | 'crc', number>;
/** NVLink's counters. Newer drivers give many in one call, as fields; older ones give errors one at a time. */
export function counterQueries({ call, check, struct }: NvmlCalls) {
  /** Prepares one call for these fields of each of these links. It returns a getter for the nth value. */
  function batch(device: bigint, links: number[], fieldIds: number[]) {
    const count = links.length * fieldIds.length;
    const fields = Buffer.alloc(count * size);
    let start = 0;
    for (const link of links) {
      for (const fieldId of fieldIds) {
        fields.writeUInt32LE(fieldId, start + at.fieldId);
        fields.writeUInt32LE(link, start + at.scopeId);
        start += size;
      }
    }
    function valueAt(nth: number): number {
      const start = nth * size;
      check('nvmlDeviceGetFieldValues', fields.readUInt32LE(start + at.nvmlReturn));
      const narrow = fields.readUInt32LE(start + at.valueType) === C.NVML_VALUE_TYPE_UNSIGNED_INT;
      return narrow ? fields.readUInt32LE(start + at.value) : u64At(fields, start + at.value);
    }
    return () => (call('nvmlDeviceGetFieldValues', device, count, fields), valueAt);
  }

  return {
    /** Each reading asks about all the links at once, and answers by position in `links`. */
    nvlinkErrorReader(device: bigint, links: number[]): () => (place: number) => LinkErrors {
      const read = batch(device, links, ERROR_FIELDS);
      return () => {
        const value = read();
        return (place) => ({ replay: value(3 * place), recovery: value(3 * place + 1), crc: value(3 * place + 2) });
      };
    },
    nvlinkErrors(device: bigint, link: number): LinkErrors {
      const count = (kind: number) => u64At(struct('nvmlDeviceGetNvLinkErrorCounter', device, link, kind), 0);
      return {
        replay: count(C.NVML_NVLINK_ERROR_DL_REPLAY),
        recovery: count(C.NVML_NVLINK_ERROR_DL_RECOVERY),
        crc: count(C.NVML_NVLINK_ERROR_DL_CRC_FLIT),
      };
    },
    /** Each reading gives the bytes carried so far by all links together. */
    nvlinkTrafficReader(device: bigint): () => { tx: number; rx: number } {
      const read = batch(device, [ALL_LINKS], TRAFFIC_FIELDS);
      return () => {
        const value = read();
        return { tx: KIB * value(0), rx: KIB * value(1) };
      };
    },
  };
}
