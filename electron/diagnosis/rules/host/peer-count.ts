import { plural, sentence } from '../../../present/format';
import { gpusIn, type HostRule, NO_GPUS, NO_PCIE_PEERS, notApplicable, pciePeerPairs } from './rule';
import { eachSubject, foundIn } from './subjects';

const MOST_PEERS = 8;

export const peerCount: HostRule = {
  id: 'peer-count',
  title: 'Peers per GPU',
  causes: ['too-many-peers'],
  judge(facts) {
    if (!facts.gpus.length) return NO_GPUS;
    const pcie = pciePeerPairs(facts.pairs);
    if (!pcie.length) return notApplicable(NO_PCIE_PEERS);

    return eachSubject(facts, (subject) => {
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
      return foundIn(subject, [], {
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
