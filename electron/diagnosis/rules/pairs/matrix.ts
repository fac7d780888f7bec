import type { Gpu, GpuPair, GpuSnapshot } from '../../../../native-bridge/evidence/gpus';
import type { PairTest } from '../../../../native-bridge/evidence/exchange';
import { valueOf } from '../../../../native-bridge/evidence/values';
import type { CauseId } from '../../../api/cause-ids';
import type { MatrixCell } from '../../../api/doctor';
import { pairOf } from '../../../present/topology/facts';
import { causeOfCall } from '../exchange/call';

/** GB/s one way for each lane, by PCIe generation. */
const PCIE_LANE = [0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563];
/** Published peer copies reach 82 to 88% of the signalling rate, on PCIe 4, PCIe 5 and NVLink 4 alike. */
const EFFICIENCY = 0.83;

/** What a stock workstation lacks, whatever its driver advertises. */
export const ORDINARY: CauseId[] = [
  'fabric-unsupported',
  'imex-channel-missing',
  'pidfd-denied',
  'pidfd-kernel-too-old',
  'too-many-peers',
];

/** GB/s one way for each link. Bridged RTX cards have half-width links. */
function nvlinkRate({ name, nvlinks }: Gpu): number {
  const version = valueOf(nvlinks)?.find(({ up }) => up)?.version ?? 0;
  if (/RTX (30|A)/.test(name)) return 14.06;
  return version === 1 ? 20 : version >= 5 ? 50 : 25;
}

/** By the highest generation, since an idle GPU drops to the first. */
function pcieRate({ pcie }: Gpu): number {
  const { maxGeneration = 0, maxWidth = 0 } = valueOf(pcie) ?? {};
  return (PCIE_LANE[maxGeneration] ?? 0) * maxWidth;
}

function expectedRate(ends: Gpu[], { nvlinks }: GpuPair): number | undefined {
  const slower = Math.min(...ends.map((gpu) => (nvlinks ? nvlinks * nvlinkRate(gpu) : pcieRate(gpu))));
  return Math.round(slower * EFFICIENCY * 1e9) || undefined;
}

function outcomeOf({ outcome, error, transport }: PairTest, advertised: boolean | null): MatrixCell['outcome'] {
  if (!error || (outcome !== 'refused' && outcome !== 'unexported')) return outcome;
  const { cause } = causeOfCall(error, transport);
  const ordinary = ORDINARY.includes(cause) || advertised === false || (cause === 'p2p-unsupported' && !advertised);
  return ordinary ? 'unavailable' : outcome;
}

/** Sets each test beside what the driver had promised. */
export function matrixOf(tests: PairTest[], snapshot: GpuSnapshot): MatrixCell[] {
  return tests.map((test) => {
    const ends = snapshot.gpus.filter(({ index }) => index === test.from || index === test.to);
    const pair = pairOf(snapshot, test.from, test.to);
    // pidfd is another way to carry the same fds.
    const handleType = test.transport === 'pidfd' ? 'posix-fd' : test.transport;
    const promises = [
      ...ends.map(({ cuda }) => valueOf(valueOf(cuda)?.advertised[handleType])),
      test.from === test.to || valueOf(pair?.p2p)?.advertised,
    ];
    const advertised = promises.includes(false) ? false : promises.includes(undefined) ? null : true;
    return {
      ...test,
      outcome: outcomeOf(test, advertised),
      advertised,
      expectedBytesPerSecond: pair && test.outcome === 'verified' ? expectedRate(ends, pair) : undefined,
    };
  });
}
