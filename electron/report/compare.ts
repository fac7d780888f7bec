import { plural } from '../api/format';
import type { Comparison, Report } from '../api/report';
import { groupBy } from './document/wording';
import { type Fact, FACTS } from './facts';

type Difference = Comparison['differences'][number];

function byName(facts: Fact[]): Map<string, string> {
  const given = facts.filter(([, value]) => value !== undefined);
  return new Map(
    groupBy(given, ([what]) => what).map(([what, alike]) => [
      what,
      [...new Set(alike.map(([, value]) => value))].sort().join('; '),
    ]),
  );
}

function differencesIn(section: string, a: Map<string, string>, b: Map<string, string>): Difference[] {
  return [...new Set([...a.keys(), ...b.keys()])]
    .map((what) => ({ section, what, a: a.get(what) ?? null, b: b.get(what) ?? null }))
    .filter((difference) => difference.a !== difference.b);
}

function withDetail(report: Report, { section, what }: Difference, value: string | null): string | null {
  const check = section === 'Host checks' && report.doctor?.checks.find(({ title }) => title === what);
  return check ? `${value}: ${check.detail}` : value;
}

const troublesOf = ({ findings }: Report) =>
  new Set(findings.filter(({ severity }) => severity !== 'info').map(({ cause }) => cause));

function summaryOf(a: Report, b: Report, count: number): string {
  if (!count) return `The two reports agree: both are ${a.verdict}.`;
  const onlyIn = (which: string, one: Report, other: Report) => {
    const others = troublesOf(other);
    const causes = [...troublesOf(one)].filter((cause) => !others.has(cause));
    return causes.length ? ` Only the ${which} has ${causes.join(', ')}.` : '';
  };
  const verdicts =
    a.verdict === b.verdict ? `Both are ${a.verdict}` : `The first is ${a.verdict} and the second ${b.verdict}`;
  return `${verdicts}, with ${plural(count, 'difference')}.${onlyIn('first', a, b)}${onlyIn('second', b, a)}`;
}

/** What differs between two reports: before and after a fix, or a good host and a bad one. */
export function compareReports(a: Report, b: Report): Comparison {
  const differences = Object.entries(FACTS)
    .flatMap(([section, factsOf]) => differencesIn(section, byName(factsOf(a)), byName(factsOf(b))))
    .map((one) => ({ ...one, a: withDetail(a, one, one.a), b: withDetail(b, one, one.b) }));
  return { summary: summaryOf(a, b, differences.length), differences };
}
