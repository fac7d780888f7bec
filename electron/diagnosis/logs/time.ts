const MONTHS = 'JanFebMarAprMayJunJulAugSepOctNovDec';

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

/** Those without a time keep their places. A time without a year is in that of the others, or else in a leap year. */
export function inOrderOfTime<T extends { moment?: string }>(items: T[]): T[] {
  const dated = items.map(({ moment = '' }) => parseTime(moment)).find((time) => time !== undefined);
  const year = dated === undefined ? 2000 : new Date(dated).getFullYear();
  const times = new Map(items.map((item) => [item, parseTime(item.moment ?? '', year)]));
  const timed = items
    .filter((item) => times.get(item) !== undefined)
    .sort((a, b) => Number(times.get(a)) - Number(times.get(b)));
  return items.map((item) => (times.get(item) === undefined ? item : (timed.shift() as T)));
}
