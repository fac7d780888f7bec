import koffi from 'koffi';

const prctl = koffi.load('libc.so.6').func('int prctl(int, ulong, ulong, ulong, ulong)');

export function killMeWhenParentDies(): void {
  prctl(1, 9, 0, 0, 0);
}
