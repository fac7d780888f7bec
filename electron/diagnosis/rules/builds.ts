// Whether the installed copies of sglang are intact, agree with one another, and work.
import type { Build, Direction, Environment } from '../../../native-bridge/evidence/builds';
import { valueOf } from '../../../native-bridge/evidence/values';
import type { CauseId } from '../../api/cause-ids';
import { listed } from '../../present/format';
import { groupsBy } from '../../present/grouping';
import type { Suspicion } from '../suspicion';
import { judgePacket } from './exchange/packet';

const BY_FAULT: Partial<Record<NonNullable<Direction['fault']>, CauseId>> = {
  hung: 'peer-stalled',
  missing: 'missing-fds',
  duplicate: 'duplicate-fd',
  fields: 'header-layout-skew',
  'other-fd': 'import-failed',
};

/** The engine's packets are known to be right, so a receiver's error shows what that receiver does wrong. */
function causeOfComplaint(message = ''): CauseId | undefined {
  if (/header=1, ancillary=0/.test(message)) return 'control-truncated';
  return /truncated fd header|unpack requires|header=(?!1,)\d/.test(message) ? 'header-layout-skew' : undefined;
}

/** Judges a build's send and receive code, as run against ipcscope's own. `who` names the ranks that use it. */
function judgeBuildTest({ build, test }: Environment, who: string): Suspicion[] {
  const tested = valueOf(test);
  if (!tested) return [];
  const edited = valueOf(valueOf(build)?.matchesRecord) === false;
  const origin: CauseId = edited ? 'build-modified' : 'build-skew';

  const judge = (role: 'send' | 'receive', { ok, fault, message }: Direction): Suspicion | undefined => {
    if (ok) return undefined;
    const cause = (fault && BY_FAULT[fault]) ?? causeOfComplaint(message);
    return {
      cause: cause ?? (edited ? origin : 'exchange-failed'),
      severity: 'error',
      confidence: cause ? 'confirmed' : 'likely',
      alternatives: [origin],
      summary: `The ${role} code of ${who} ${fault === 'raised' && !cause ? 'raises an error' : 'does not work with sglang’s wire format'}.`,
      evidence: [`When ipcscope ran it: ${message}`],
    };
  };
  const onWire = tested.send.packets.map((packet) => judgePacket(packet, `The send code of ${who}`)).find(Boolean);
  // The receiver was ipcscope, not one of the job's ranks.
  const evidence = onWire?.evidence.map((line) => line.replace(/^Rank 0:/, 'ipcscope’s receiver:')) ?? [];
  const sending = onWire ? { ...onWire, evidence } : judge('send', tested.send);
  const receiving = judge('receive', tested.receive);
  // One changed header breaks both directions.
  if (sending && sending.cause === receiving?.cause) {
    return [{ ...sending, evidence: [...sending.evidence, `Its receive code failed too: ${tested.receive.message}`] }];
  }
  return [sending, receiving].filter((suspicion) => suspicion !== undefined);
}

type FoundBuild = Environment & { found: Build; fingerprint?: string };

/** The environments in which sglang was found. */
export const withBuilds = (environments: Environment[]): FoundBuild[] =>
  environments.flatMap((environment) => {
    const found = valueOf(environment.build);
    return found ? [{ ...environment, found, fingerprint: valueOf(found.module)?.fingerprint }] : [];
  });

function isSuspect({ found, test }: FoundBuild): boolean {
  const { send, receive } = valueOf(test) ?? {};
  return valueOf(found.matchesRecord) === false || send?.ok === false || receive?.ok === false;
}

/** Where no build is in the majority, the one that was edited or that fails is blamed. */
export const intactFirst = (peers: FoundBuild[]): FoundBuild[] =>
  [...peers].sort((a, b) => Number(isSuspect(a)) - Number(isSuspect(b)));

const labels = (group: FoundBuild[]) => listed(group.map(({ label }) => label));

const describe = ({ found, fingerprint }: FoundBuild) =>
  `sglang ${found.version ?? 'of no stated version'} at ${found.location}, ${fingerprint ? `fingerprint ${fingerprint}` : 'with no fd exchange'}`;

/** Adds the job, ranks and fingerprints to a suspicion. `blamed` are those of `peers` that are at fault. */
function about(blamed: [FoundBuild, ...FoundBuild[]], peers: FoundBuild[], suspicion: Suspicion): Suspicion {
  const [{ job, python, found }] = blamed;
  const ranks = blamed.flatMap(({ rank }) => rank ?? []);
  return {
    ...suspicion,
    id: `${suspicion.cause}:${job ?? ''}:${blamed[0].label}`,
    job,
    ranks,
    atFault: ranks,
    fingerprints: peers.flatMap(({ rank, fingerprint }) => (fingerprint ? [{ rank, fingerprint }] : [])),
    verify: { kind: 'builds', ...(job === undefined && { pythons: peers.map(({ label }) => label) }) },
    situation: { framework: 'sglang', python, versions: { sglang: found.version } },
  };
}

function judgeSkew(peers: FoundBuild[]): Suspicion[] {
  // A version that is not stated is not known to differ.
  const stated = peers.find(({ found }) => found.version)?.found.version;
  const groups = groupsBy(intactFirst(peers), ({ fingerprint, found }) => `${fingerprint} ${found.version ?? stated}`);
  const [odd, ...otherOdd] = groups.slice(1).flat();
  if (!odd || !groups[0]) return [];
  const codeDiffers = new Set(peers.map(({ fingerprint }) => fingerprint)).size > 1;
  const sides = `${labels([odd, ...otherOdd])} ${otherOdd.length ? 'differ' : 'differs'} from ${labels(groups[0])}`;
  const suspicion = about([odd, ...otherOdd], peers, {
    cause: 'build-skew',
    severity: codeDiffers ? 'error' : 'warning',
    confidence: 'confirmed',
    summary: codeDiffers
      ? `The code that sends and receives fds is not the same everywhere: ${sides}.`
      : `The fd exchange is the same everywhere, but the version of sglang is not: ${sides}.`,
    evidence: groups.map((group) => `${labels(group)}: ${describe(group[0])}`),
  });
  // The fix installs the version that most of them run.
  return [{ ...suspicion, situation: { ...suspicion.situation, versions: { sglang: groups[0][0].found.version } } }];
}

/** `sharing` all read one file. */
function judgeFile(sharing: [FoundBuild, ...FoundBuild[]], peers: FoundBuild[]): Suspicion[] {
  const [{ found, fingerprint }] = sharing;
  const module = valueOf(found.module);
  const path = [module?.path, ...(module?.copies ?? [])].join(' or ');
  const suspicions: Suspicion[] = [];
  if (valueOf(found.matchesRecord) === false) {
    // RECORD hashes the whole file. An untouched copy of the same version shows whether the functions changed.
    const stock = peers.find((peer) => peer.found.version === found.version && valueOf(peer.found.matchesRecord));
    const same = stock?.fingerprint === fingerprint;
    suspicions.push({
      cause: 'build-modified',
      severity: same ? 'info' : 'warning',
      confidence: !stock ? 'likely' : same ? 'possible' : 'confirmed',
      summary: `The send and receive code of ${labels(sharing)} is in a file that was changed after it was installed.`,
      evidence: [
        `${path}, or a file that it takes definitions from, does not match the package’s RECORD`,
        ...(stock
          ? [`That code ${same ? 'is the same as' : 'differs from'} the untouched copy of ${stock.label}`]
          : []),
      ],
    });
  } else if (sharing.some((one) => one.found.changedSinceStart)) {
    suspicions.push({
      cause: 'build-skew',
      severity: 'warning',
      confidence: 'possible',
      summary: `The send and receive code on disk is newer than ${labels(sharing.filter((one) => one.found.changedSinceStart))}, so what runs may not be what is shown.`,
      evidence: [`${path} was written after the process started`],
    });
  }
  return [...judgeBuildTest(sharing[0], labels(sharing)), ...suspicions].map((suspicion) =>
    about(sharing, peers, suspicion),
  );
}

/** The ranks of one job must agree, and so must the environments that were named together. Two jobs need not. */
export function judgeBuilds(environments: Environment[]): Suspicion[] {
  return groupsBy(withBuilds(environments), ({ job }) => job).flatMap((peers) => [
    ...groupsBy(peers, (peer) => `${describe(peer)} ${valueOf(peer.found.matchesRecord)}`).flatMap((sharing) =>
      judgeFile(sharing, peers),
    ),
    ...judgeSkew(peers),
  ]);
}
