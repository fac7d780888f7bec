// What can keep GPUs that advertise P2P over PCIe from using it.
import type { GpuPair } from '../../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../../native-bridge/evidence/values';
import { formatBytes, named, plural, sentence } from '../../../present/format';
import { suspectBlockedP2p } from '../p2p-blocked';
import { eachSubject, found, type HostRule, notApplicable, unknown, unknownIf } from './rule';

/** The pairs that advertise P2P and have no NVLink, so that their traffic crosses PCIe. */
const pciePeerPairs = (pairs: GpuPair[]) =>
  pairs.filter(({ p2p, nvlinks }) => valueOf(p2p)?.advertised && nvlinks === 0);

const gpusIn = (pairs: GpuPair[]) => [...new Set(pairs.flatMap(({ a, b }) => [a, b]))].sort((a, b) => a - b);

/** For a check that found no pair to look at. */
const noPeers = (pairs: GpuPair[], detail = 'No two GPUs advertise P2P over PCIe.') =>
  unknownIf(...pairs.filter(({ nvlinks }) => nvlinks === 0).map(({ p2p }) => p2p)) ?? notApplicable(detail);

export const iommu: HostRule = {
  id: 'iommu-acs',
  title: 'IOMMU and ACS',
  causes: ['p2p-blocked-iommu-acs'],
  needsGpus: true,
  judge({ pairs, matrix = [], host: { p2p } }) {
    const peers = gpusIn(pciePeerPairs(pairs));
    if (!peers.length) return noPeers(pairs);

    // Translation is many kernels' default and often does no harm. Only a transfer can tell.
    const blocked = suspectBlockedP2p(p2p, peers);
    const outcomes = matrix
      .filter(({ from, to }) => from !== to && peers.includes(from) && peers.includes(to))
      .map(({ outcome }) => outcome);
    if (blocked && outcomes.includes('verified') && !outcomes.includes('corrupt') && !outcomes.includes('hung')) {
      return { detail: 'Peer traffic passes through the IOMMU or ACS, and the tested transfers arrived intact.' };
    }
    if (blocked) return found({ ...blocked, severity: 'info', confidence: 'possible' });

    const read = p2p.gpus.filter(({ index }) => peers.includes(index));
    const unread = unknownIf(...read.map((gpu) => gpu.iommu));
    if (unread) return unread;
    for (const { redirects } of read.flatMap(({ bridges }) => bridges)) {
      if (redirects.state !== 'ok') return unknown(`the IOMMU does not translate, but ${redirects.reason}`);
    }
    return { detail: 'The IOMMU does not translate peer traffic, and no bridge redirects it.' };
  },
};

export const bar1: HostRule = {
  id: 'bar1',
  title: 'BAR1',
  causes: ['bar1-p2p-mapping'],
  needsGpus: true,
  judge({ gpus, pairs }) {
    // Other cards reach their peers without it, and ship with a small one.
    const peers = gpusIn(pciePeerPairs(pairs));
    const dependent = gpus.filter(({ index, name }) => peers.includes(index) && name.includes('GeForce'));
    if (!dependent.length)
      return noPeers(pairs, 'Its size matters only to GeForce cards that advertise P2P over PCIe.');

    const sizes = dependent.flatMap((gpu) => {
      const [window, memory] = [valueOf(gpu.bar1)?.totalBytes, valueOf(gpu.memory)?.totalBytes];
      return window === undefined || memory === undefined ? [] : [{ index: gpu.index, window, memory }];
    });
    const small = sizes.filter(({ window, memory }) => window < memory);
    if (!small.length) {
      return sizes.length < dependent.length
        ? unknown('the driver did not give its size')
        : { detail: 'It covers all of each GPU’s memory.' };
    }
    const indices = small.map(({ index }) => index);
    return found({
      cause: 'bar1-p2p-mapping',
      severity: 'warning',
      confidence: 'possible',
      gpus: indices,
      summary: `BAR1 is smaller than the memory of ${named('GPU', indices)}, and P2P between GeForce cards goes through it.`,
      evidence: small.map(
        ({ index, window, memory }) => `GPU ${index}: BAR1 ${formatBytes(window)}, memory ${formatBytes(memory)}`,
      ),
    });
  },
};

const MOST_PEERS = 8;

export const peerCount: HostRule = {
  id: 'peer-count',
  title: 'Peers per GPU',
  causes: ['too-many-peers'],
  needsGpus: true,
  judge(facts) {
    const pcie = pciePeerPairs(facts.pairs);
    if (!pcie.length) return noPeers(facts.pairs);

    return eachSubject(facts.subjects, (subject) => {
      const used = subject.job
        ? subject.members.flatMap(({ rank }) => rank?.gpus.map(({ gpu }) => gpu) ?? [])
        : facts.gpus.filter(({ cuda }) => cuda.state === 'ok').map(({ index }) => index);
      const pairs = pcie.filter(({ a, b }) => used.includes(a) && used.includes(b));
      const gpus = gpusIn(pairs);
      const most = Math.max(0, ...gpus.map((gpu) => pairs.filter(({ a, b }) => a === gpu || b === gpu).length));
      if (most <= MOST_PEERS) {
        return subject.job
          ? undefined
          : { detail: `A GPU has at most ${plural(most, 'PCIe peer')}, and can map ${MOST_PEERS}.` };
      }
      return found({
        blamed: [],
        cause: 'too-many-peers',
        severity: subject.job ? 'warning' : 'info',
        confidence: 'possible',
        gpus,
        summary: sentence(
          `${subject.name} ${subject.job ? 'uses' : 'sees'} ${gpus.length} PCIe GPUs with P2P, but one GPU can map only ${MOST_PEERS} peers at once.`,
        ),
        evidence: [`A GPU has up to ${most} peers that no NVSwitch joins`],
      });
    });
  },
};
