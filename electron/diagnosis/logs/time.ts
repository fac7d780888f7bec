const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';
const LEAP_YEAR = 2000;

/** A time as a log spelt it, in milliseconds since 1970, if it gives a day. One without a year is in `year`. */
export function parseTime(spelt: string, year?: number): number | undefined {
  if (/^\d{10}\.\d+$/.test(spelt)) return Math.round(Number(spelt) * 1000);
  const iso = spelt
    .replace(/^(\d\d)\/(\d\d)\/(\d{4})-/, '$3-$1-$2 ')
    .replace(/^([A-Z][a-z]{2}) +(\d+) (\S+)(?: (\d{4}))?$/, (_, month: string, day: string, clock, given = year) => {
      const [mm, dd] = [MONTHS.indexOf(month) / 3 + 1, day].map((part) => String(part).padStart(2, '0'));
      return `${given}-${mm}-${dd} ${clock}`;
    })
    .replace(/^(\d\d)-?(\d\d) /, `${year}-$1-$2 `)
    .replaceAll('/', '-')
    .replace(' ', 'T')
    .replace(',', '.');
  const time = /^\d{4}-/.test(iso) ? Date.parse(iso) : NaN;
  return Number.isNaN(time) ? undefined : time;
}

/** For the time between two lines, whatever the year. NaN if the log gives no day. */
export const clockOf = (spelt = ''): number => parseTime(spelt, LEAP_YEAR) ?? NaN;

/**
 * Merges several logs by time. Each keeps its own order, since one log can mix clocks. Lines without a time do not move.
 * A time without a year is in that of the others, or else in a leap year.
 */
export function inOrderOfTime<T extends { lastTime?: string; first: { source: string } }>(items: T[]): T[] {
  const dated = items.map(({ lastTime = '' }) => parseTime(lastTime)).find((time) => time !== undefined);
  const year = dated === undefined ? LEAP_YEAR : new Date(dated).getFullYear();
  const latest = new Map<string, number>();
  const times = new Map<T, number>();
  for (const item of items) {
    const { source } = item.first;
    const time = Math.max(parseTime(item.lastTime ?? '', year) ?? -Infinity, latest.get(source) ?? -Infinity);
    if (time === -Infinity) continue;
    latest.set(source, time);
    times.set(item, time);
  }
  const timed = [...times.keys()].sort((a, b) => Number(times.get(a)) - Number(times.get(b)));
  return items.map((item) => (times.has(item) ? (timed.shift() as T) : item));
}
