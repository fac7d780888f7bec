const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });

// A report may come from anywhere, and Intl throws on a time that no Date can hold.
const safely = (format: Intl.DateTimeFormat) => (at: number) =>
  Number.isNaN(new Date(at).getTime()) ? 'an unknown time' : format.format(at);

export const formatClock = safely(clock);
export const formatMoment = safely(calendar);
