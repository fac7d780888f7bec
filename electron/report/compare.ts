import { named, plural } from '../present/format';
import { groupBy } from '../present/grouping';
import { HEADLINE_WORDS, headlineOf } from '../present/headline';
import type { Comparison, Report } from '../api/report';
import { type Fact, FACTS } from './facts';

type Difference = Comparison['differences'][number];

const subjectKey = ([, , subject]: Fact) => (subject ? `${subject.noun} ${subject.name}` : '');

/** Facts of one name are joined. */
const valueOf = (facts: Fact[]): string | null =>
  [...new Set(facts.map(([, value]) => value))].sort().join('; ') || null;

function differencesIn(section: string, ...sides: [Fact[], Fact[]]): Difference[] {
  const given = sides.flat().filter(([, value]) => value !== undefined);
  const inFirst = new Set(sides[0]);
  const subjects = sides.map((facts) => new Set(facts.map(subjectKey)));
  const differing = groupBy(given, subjectKey).flatMap(([key, all]) => {
    const byName = groupBy(all, ([what]) => what);
    // If only one report has a GPU, one line says so; its other facts are left out.
    return (key && !subjects.every((side) => side.has(key)) ? byName.slice(0, 1) : byName).flatMap(([what, facts]) => {
      const [a, b] = [true, false].map((first) => valueOf(facts.filter((fact) => inFirst.has(fact) === first)));
      return a === b ? [] : { what, a: a ?? null, b: b ?? null, subject: facts[0][2] };
    });
  });
  return groupBy(differing, ({ what, a, b, subject }) => JSON.stringify([what, a, b, subject?.noun])).map(
    ([, alike]) => {
      const [{ what, a, b, subject }] = alike;
      const names = alike.flatMap((one) => one.subject?.name ?? []);
      return { section, what: subject ? `${named(subject.noun, names)}: ${what}` : what, a, b };
    },
  );
}

function withDetail(report: Report, { section, what }: Difference, value: string | null): string | null {
  const check = section === 'Host checks' && report.doctor?.checks.find(({ title }) => title === what);
  return check ? `${value}: ${check.detail}` : value;
}

const troublesOf = ({ findings }: Report) =>
  new Set(findings.filter(({ severity }) => severity !== 'info').map(({ cause }) => cause));

/** The neutral headlines are not adjectives, so a sentence quotes them. */
function stateOf(report: Report): string {
  const headline = headlineOf(report);
  return headline === report.verdict ? headline : `“${HEADLINE_WORDS[headline]}”`;
}

function summaryOf(a: Report, b: Report, count: number): string {
  const [first, second] = [stateOf(a), stateOf(b)];
  if (!count) return `The two reports agree: both are ${first}.`;
  const onlyIn = (which: string, one: Report, other: Report) => {
    const others = troublesOf(other);
    const causes = [...troublesOf(one)].filter((cause) => !others.has(cause));
    return causes.length ? ` Only the ${which} has ${causes.join(', ')}.` : '';
  };
  const verdicts = first === second ? `Both are ${first}` : `The first is ${first} and the second ${second}`;
  return `${verdicts}, with ${plural(count, 'difference')}.${onlyIn('first', a, b)}${onlyIn('second', b, a)}`;
}

/** What differs between two reports: before and after a fix, or a good host and a bad one. */
export function compareReports(a: Report, b: Report): Comparison {
  const differences = Object.entries(FACTS)
    .flatMap(([section, factsOf]) => differencesIn(section, factsOf(a), factsOf(b)))
    .map((one) => ({ ...one, a: withDetail(a, one, one.a), b: withDetail(b, one, one.b) }));
  return { summary: summaryOf(a, b, differences.length), differences };
}
