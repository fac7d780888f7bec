// Parsers for option values. Ranges are the request schema's to check.
import { InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^-?\d+$/.test(text.trim())) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function seconds(text: string): number {
  if (!/^\d*\.?\d+s?$/.test(text.trim())) throw new InvalidArgumentError('It must be a number of seconds.');
  return parseFloat(text);
}

export const numberList = (text: string): number[] => text.split(',').map(wholeNumber);

/** For an option that can be repeated. */
export const another = (value: string, others: string[] = []) => [...others, value];

/** K, M and G are powers of 1024 however they are spelt, as they are for CUDA's granularity. */
export function byteSize(text: string): number {
  const [, number, prefix = ''] = /^(\d*\.?\d+) ?(?:([kmgt])i?)?b?$/i.exec(text.trim()) ?? [];
  if (number === undefined) throw new InvalidArgumentError('It must be a size such as 4096, 64KiB or 2MiB.');
  return Math.ceil(Number(number) * 1024 ** (prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0));
}

export function port(text: string): number {
  const number = wholeNumber(text);
  if (number < 0 || number > 65535) throw new InvalidArgumentError('It must be a port from 0 to 65535.');
  return number;
}

/** HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
export function address(text: string): { host: string; port: number } {
  const [, host, digits] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  if (host === undefined || !digits) throw new InvalidArgumentError('It must be HOST:PORT, such as 0.0.0.0:9835.');
  return { host: host || '0.0.0.0', port: port(digits) };
}
