import type { Gpu, NvLink } from '../../../../native-bridge/evidence/gpus';
import { valueOf } from '../../../../native-bridge/evidence/values';
import { named, plural } from '../../../present/format';
import type { LiveEvidence, Warning } from './evidence';

/** A link error is a single event, so its finding is kept for this long. */
const ERRORS_KEPT_MS = 60_000;

const linksOf = (gpu: Gpu) => valueOf(gpu.nvlinks) ?? [];
const upLinksOf = (gpu: Gpu) => linksOf(gpu).filter(({ up }) => up);
const nameLinks = (links: NvLink[]) =>
  named(
    'NVLink',
    links.map(({ link }) => link),
  );

function judgeDown(gpu: Gpu, { snapshot, linkPast }: LiveEvidence): Warning[] {
  const down = linksOf(gpu).filter(({ up }) => !up);
  if (!down.length) return [];
  const fell = down.filter(({ link }) => linkPast(gpu.index, link)?.wasUp);
  // A link without a bridge is always down. One never seen up counts only if a GPU of the same model has more up.
  const up = upLinksOf(gpu).length;
  const better = snapshot.gpus.find((other) => {
    const links = upLinksOf(other);
    return other.name === gpu.name && links.length > up && (up > 0 || links.some(({ peer }) => peer === 'switch'));
  });
  const links = fell.length || !better ? fell : down;
  const warning: Warning = {
    id: `nvlink-down:${gpu.index}`,
    cause: 'xid-nvlink-fault',
    severity: fell.length ? 'error' : 'warning',
    confidence: fell.length ? 'confirmed' : 'likely',
    gpus: [gpu.index],
    summary: `${nameLinks(links)} of GPU ${gpu.index} ${links.length === 1 ? 'is' : 'are'} down.`,
    evidence: [
      `${up} of its ${plural(linksOf(gpu).length, 'link')} are up`,
      ...(fell.length ? [`${nameLinks(fell)} went down while ipcscope was watching`] : []),
      ...(better ? [`GPU ${better.index}, of the same model, has ${upLinksOf(better).length} up`] : []),
    ],
  };
  return links.length ? [warning] : [];
}

function judgeErrors(gpu: Gpu, { now, linkPast }: LiveEvidence): Warning[] {
  const pastOf = ({ link }: NvLink) => linkPast(gpu.index, link);
  const links = linksOf(gpu).filter((link) => now - (pastOf(link)?.lastErrorAt ?? -Infinity) < ERRORS_KEPT_MS);
  if (!links.length) return [];
  const warning: Warning = {
    id: `nvlink-errors:${gpu.index}`,
    cause: 'xid-nvlink-fault',
    severity: 'warning',
    confidence: 'likely',
    gpus: [gpu.index],
    summary: `GPU ${gpu.index} has new errors on ${nameLinks(links)}.`,
    evidence: links.map((link) => {
      const { replay, recovery, crc } = valueOf(link.errors) ?? {};
      const totals = `${replay} replay, ${recovery} recovery and ${crc} CRC in all`;
      return `link ${link.link}: ${plural(pastOf(link)?.newErrors ?? 0, 'error')} since watching began; ${totals}`;
    }),
  };
  return [warning];
}

/** NVLinks that are down or have new errors. */
export const judgeLinks = (evidence: LiveEvidence): Warning[] =>
  evidence.snapshot.gpus
    .filter(({ lost }) => !lost)
    .flatMap((gpu) => [...judgeDown(gpu, evidence), ...judgeErrors(gpu, evidence)]);
