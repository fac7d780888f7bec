import type { Reading } from '../../evidence/reading';
import { ok, unread } from '../../evidence/values';
import type { Nvml } from '../../ffi/nvml';
import { driverReading } from './driver-reading';
import type { Xid } from './nvml-protocol';

/** A storm of events must not keep a sample from ending. */
const MOST_PER_SAMPLE = 100;

/** Returns a function that gives the Xids raised since its last call. `devices` is by GPU index. */
export function watchXids(nvml: Nvml, devices: (bigint | undefined)[]): () => Reading<Xid[]> {
  const set = driverReading(nvml.createEventSet);
  if (set.state !== 'ok') return () => set;
  const outcomes = devices.flatMap((device) =>
    device === undefined ? [] : driverReading(() => nvml.listenForXids(device, set.value)),
  );
  const refusals = outcomes.filter((outcome) => outcome.state !== 'ok');
  if (refusals.length === outcomes.length) return () => refusals[0] ?? unread('unsupported', 'No GPU can be opened');

  return () => {
    const xids: Xid[] = [];
    const drained = driverReading(() => {
      for (let event; xids.length < MOST_PER_SAMPLE && (event = nvml.nextXid(set.value));) {
        xids.push({ at: Date.now(), gpu: devices.indexOf(event.device), xid: event.xid });
      }
    });
    // The wait that follows a fatal Xid fails, and must not take that Xid with it.
    return drained.state === 'ok' || xids.length ? ok(xids) : drained;
  };
}
