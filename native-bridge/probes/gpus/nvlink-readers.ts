import type { Gpu, NvLink } from '../../evidence/gpus';
import type { Reading } from '../../evidence/reading';
import { attempt, errorCode, ok, orUndefined, tolerate, unread, unreadFrom } from '../../evidence/values';
import type { Nvml } from '../../ffi/nvml';
import type { LinkErrors } from '../../ffi/nvml-links';

/** The most that any NVML allows. An older one refuses the higher numbers. */
const MAX_LINKS = 36;

export const NO_NVLINK = unread('unsupported', 'This GPU has no NVLink');

function findLinks(nvml: Nvml, device: bigint): number[] {
  const links = [];
  for (let link = 0; link < MAX_LINKS; link++) {
    try {
      nvml.nvlinkIsUp(device, link);
      links.push(link);
    } catch (error) {
      if (errorCode(error) === 'NVML_ERROR_INVALID_ARGUMENT') break;
      if (unreadFrom(error).state !== 'unsupported') throw error;
    }
  }
  return links;
}

/** A link that the driver has disabled is "not supported" from then on. */
const isUp = (nvml: Nvml, device: bigint, link: number) =>
  tolerate(['NVML_ERROR_NOT_SUPPORTED'], () => nvml.nvlinkIsUp(device, link)) ?? false;

function describeFarEnd(nvml: Nvml, device: bigint, link: number): Pick<NvLink, 'version' | 'peer' | 'peerBusId'> {
  return {
    version: orUndefined(() => nvml.nvlinkVersion(device, link)),
    peer: orUndefined(() => nvml.nvlinkPeer(device, link)) ?? 'unknown',
    peerBusId: orUndefined(() => nvml.nvlinkPeerBusId(device, link)),
  };
}

type ErrorsOf = (position: number, link: number) => LinkErrors;

/** Whichever way of counting errors this GPU supports, tried once on a link that is up. */
function chooseErrorReader(nvml: Nvml, device: bigint, links: number[]): Reading<() => ErrorsOf> {
  const firstUp = links.findIndex((link) => isUp(nvml, device, link));
  const position = Math.max(0, firstUp);
  const tried = (reader: () => ErrorsOf) => attempt(() => (reader()(position, links[position] ?? 0), reader));
  const batched = tried(nvml.nvlinkErrorReader(device, links));
  return batched.state === 'ok' ? batched : tried(() => (_position, link) => nvml.nvlinkErrors(device, link));
}

export function nvlinkReader(nvml: Nvml, device: bigint): () => Gpu['nvlinks'] {
  const links = findLinks(nvml, device);
  if (!links.length) return () => NO_NVLINK;
  const errorReader = chooseErrorReader(nvml, device, links);
  // Read while a link is up and then kept, so that a link that goes down still says where it led.
  const farEnds = new Map<number, ReturnType<typeof describeFarEnd>>();

  return () => {
    const errorsOf = errorReader.state === 'ok' ? attempt(errorReader.value) : errorReader;
    return ok(
      links.map((link, position) => {
        const up = isUp(nvml, device, link);
        if (up && !farEnds.has(link)) farEnds.set(link, describeFarEnd(nvml, device, link));
        const { version, peer = 'unknown', peerBusId } = farEnds.get(link) ?? {};
        const errors = errorsOf.state === 'ok' ? attempt(() => errorsOf.value(position, link)) : errorsOf;
        return { link, up, version, peer, peerBusId, errors };
      }),
    );
  };
}

export function nvlinkRateReader(nvml: Nvml, device: bigint): () => Gpu['nvlinkRates'] {
  const readTraffic = nvml.nvlinkTrafficReader(device);
  let last: { tx: number; rx: number; at: number } | undefined;
  return () => {
    const [before, { tx, rx }, at] = [last, readTraffic(), Number(process.hrtime.bigint()) / 1e9];
    last = { tx, rx, at };
    if (!before) return unread('untested', 'A rate needs two samples');
    // A counter that has been reset is lower than before.
    const rate = (bytes: number) => Math.round(Math.max(0, bytes) / (at - before.at));
    return ok({ txBytesPerSecond: rate(tx - before.tx), rxBytesPerSecond: rate(rx - before.rx) });
  };
}
