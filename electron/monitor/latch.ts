import type { Severity } from '../api/finding';
import type { Warning } from '../diagnosis/rules/live/evidence';
import { gravestFirst } from '../present/findings';

/** A warning clears once its trouble has been absent this long, and keeps its worst severity as long. */
const CLEAR_AFTER_MS = 3000;

interface Entry {
  warning: Warning;
  firstAt: number;
  lastAt: number;
  /** The worst severity that it has been raised with; absent until it has lasted long enough. */
  raisedAs?: Severity;
}

/** Turns each sample's warnings into ones that are raised once, hold steady, and clear by themselves. */
export class Latch {
  private entries = new Map<string, Entry>();

  isRaised(id: string): boolean {
    return this.entries.get(id)?.raisedAs !== undefined;
  }

  /** Clears a warning at once. */
  drop(id: string): void {
    this.entries.delete(id);
  }

  /** Whether something has been seen that will be raised if it lasts. */
  get undecided(): boolean {
    return [...this.entries.keys()].some((id) => !this.isRaised(id));
  }

  /** `raised` are the ids that are new or have grown worse. `exact` clears at once what this sample lacks. */
  update(warnings: Warning[], now: number, exact = false): { active: Warning[]; raised: Set<string> } {
    const lingers = ({ raisedAs, lastAt }: Entry) => !exact && raisedAs && now - lastAt < CLEAR_AFTER_MS;
    const next = new Map<string, Entry>();
    const raised = new Set<string>();

    for (const warning of warnings) {
      const old = this.entries.get(warning.id);
      const milder = old && gravestFirst(warning, old.warning) > 0;
      const entry = milder && lingers(old) ? old : { firstAt: now, ...old, warning, lastAt: now };
      const worse = !entry.raisedAs || gravestFirst(warning, { severity: entry.raisedAs }) < 0;
      if (worse && now - entry.firstAt >= (warning.afterMs ?? 0)) {
        entry.raisedAs = warning.severity;
        raised.add(warning.id);
      }
      next.set(warning.id, entry);
    }
    for (const [id, old] of this.entries) if (!next.has(id) && lingers(old)) next.set(id, old);
    this.entries = next;

    const active = [...next.values()]
      .filter(({ raisedAs }) => raisedAs)
      .map(({ warning: { afterMs: _afterMs, ...warning }, firstAt }) => ({ ...warning, at: firstAt }));
    return { active, raised };
  }
}
