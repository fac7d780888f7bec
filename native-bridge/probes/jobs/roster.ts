import type { Framework } from '../../evidence/jobs';
import { type Crew, crewFor, holderOf, type Member } from './crew';
import { sizeOf } from './job-size';
import { readLaunch } from './launch';
import type { Process } from './process';
import { isScript, isSupervisor } from './programs';
import { RankWatch } from './rank-watch';
import type { Sighting } from './sighting';

const ENDED_JOB_KEPT_MS = 10 * 60_000;
const ENDED_JOBS_KEPT = 8;
const EXITED_RANKS_KEPT = 64;

/** How much a sighting says. A rank that loses its title is still what the title said. */
const CERTAINTY: Record<Framework, number> = { sglang: 2, vllm: 2, torchrun: 1, openmpi: 1, slurm: 1, other: 0 };

const lives = ({ sighting }: Member) => !sighting.process.gone;
const endOf = ({ members }: Crew) => Math.max(...members.map(({ watch }) => watch.exitedAt ?? Infinity));

/** Who belongs to which job, from scan to scan. A rank stays a member when it is orphaned or retitled, or exits. */
export class Roster {
  crews: Crew[] = [];
  private readonly places = new WeakMap<Process, { crew: Crew; member: Member }>();

  enrol(sightings: Sighting[]): void {
    for (const sighting of sightings) {
      const known = this.places.get(sighting.process)?.member;
      if (known && CERTAINTY[sighting.framework] < CERTAINTY[known.sighting.framework]) continue;
      if (known?.sighting.framework === sighting.framework && known.sighting.slot === sighting.slot) continue;
      this.remove(sighting.process);
      // What looked like a rank has turned out to be an engine, a launcher or a script.
      for (const above of sighting.process.ancestors()) {
        if (sighting.framework !== 'other' || isScript(above)) this.remove(above);
      }
      const alone = sightings.every((other) => other === sighting || other.launcher !== sighting.launcher);
      this.add({ sighting, watch: known?.watch ?? new RankWatch(sighting.process) }, alone);
    }
  }

  /** Lets go of what ended long ago, and of the oldest where too much has ended. */
  prune(now: number): void {
    for (const crew of this.crews) {
      const exited = crew.members.filter((member) => !lives(member));
      for (const [position, { sighting, watch }] of exited.reverse().entries()) {
        const stale = crew.framework === 'other' && now - (watch.exitedAt ?? now) > ENDED_JOB_KEPT_MS;
        if (stale || position >= EXITED_RANKS_KEPT || !watch.wasSeenAlive) this.remove(sighting.process);
      }
    }
    const kept = this.crews
      .filter((crew) => endOf(crew) <= now && now - endOf(crew) < ENDED_JOB_KEPT_MS)
      .sort((a, b) => endOf(b) - endOf(a))
      .slice(0, ENDED_JOBS_KEPT);
    this.crews = this.crews.filter((crew) => endOf(crew) > now || kept.includes(crew));
  }

  private add(member: Member, alone: boolean): void {
    const { process, framework, group, launcher } = member.sighting;
    let crew = crewFor(member.sighting, alone, this.crews);
    if (!crew) {
      crew = {
        id: `${framework}-${process.key}`,
        framework,
        group,
        launcher: { pid: launcher.pid, command: launcher.command },
        launch: readLaunch(process.pid),
        size: isSupervisor(launcher) ? undefined : sizeOf(member.sighting),
        members: [],
        socketsSeen: new Map(),
      };
      this.crews.push(crew);
    }
    // A restarted rank takes the place of the one that exited.
    const replaced = holderOf(member.sighting, crew);
    if (replaced) this.remove(replaced.sighting.process);
    crew.members.push(member);
    this.places.set(process, { crew, member });
  }

  private remove(process: Process): void {
    const place = this.places.get(process);
    if (!place) return;
    place.crew.members = place.crew.members.filter((member) => member !== place.member);
    this.places.delete(process);
  }
}
