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
    .replace(/^\d\d-\d\d /, `${year}-$&`)
    .replaceAll('/', '-')
    .replace(' ', 'T')
    .replace(',', '.');
  const time = /^\d{4}-/.test(iso) ? Date.parse(iso) : NaN;
  return Number.isNaN(time) ? undefined : time;
}
