import { suspectBlockedP2p } from '../p2p-blocked';
import {
  failureOf,
  found,
  gpusIn,
  type HostRule,
  NO_GPUS,
  NO_PCIE_PEERS,
  notApplicable,
  pciePeerPairs,
  unknown,
} from './rule';

export const iommu: HostRule = {
  id: 'iommu-acs',
  title: 'IOMMU and ACS',
  causes: ['p2p-blocked-iommu-acs'],
  judge({ gpus, pairs, matrix = [], host: { p2p } }) {
    if (!gpus.length) return NO_GPUS;
    const peers = gpusIn(pciePeerPairs(pairs));
    if (!peers.length) return notApplicable(NO_PCIE_PEERS);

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
    const reason = failureOf(...read.map((gpu) => gpu.iommu));
    if (reason) return unknown(reason);
    for (const { redirects } of read.flatMap(({ bridges }) => bridges)) {
      if (redirects.state !== 'ok') return unknown(`the IOMMU does not translate, but ${redirects.reason}`);
    }
    return { detail: 'The IOMMU does not translate peer traffic, and no bridge redirects it.' };
  },
};
