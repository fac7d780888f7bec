import type { ExchangeSocket, Framework, Launch } from '../../evidence/jobs';
import type { RankWatch } from './rank-watch';
import type { Sighting } from './sighting';

export interface Member {
  sighting: Sighting;
  watch: RankWatch;
}

/** The ranks of one job. */
export interface Crew {
  id: string;
  framework: Framework;
  group: string;
  launcher: { pid: number; command: string[] };
  launch: Launch;
  size: number | undefined;
  members: Member[];
  socketsSeen: Map<ExchangeSocket['kind'], ExchangeSocket>;
}

export const holderOf = ({ slot }: Sighting, { members }: Crew): Member | undefined =>
  slot === undefined ? undefined : members.find(({ sighting }) => sighting.slot === slot);

const isThere = (member?: Member) => member?.sighting.process.checkAlive();

const hasShellEach = ({ members }: Crew, key: string) =>
  members.every(({ sighting }) => sighting.acrossShells === key) &&
  new Set(members.map(({ sighting }) => sighting.launcher)).size === members.length;

/** The running job that a new rank belongs to, if any. `alone`: its launcher has no other rank. */
export function crewFor(rank: Sighting, alone: boolean, crews: Crew[]): Crew | undefined {
  const { framework, group, acrossShells, process } = rank;
  const open = crews
    .filter((crew) => crew.framework === framework)
    .filter((crew) => crew.group === group || (alone && acrossShells && hasShellEach(crew, acrossShells)))
    .filter((crew) => crew.members.some(isThere) && !isThere(holderOf(rank, crew)))
    .reverse();
  // Two jobs of one parent differ in their process groups, or else the later is the one that is still starting.
  const sameGroup = ({ sighting }: Member) => sighting.process.stat.group === process.stat.group;
  return open.find(({ members }) => members.some(sameGroup)) ?? open[0];
}
