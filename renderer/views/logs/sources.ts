import { formatBytes } from '../../../electron/present/format';
import { MAX_UPLOAD_BYTES } from '../../../electron/api/constants';
import type { LogSource } from '../../../electron/api/logs';
import { desktop } from '../../connection/engine';

export const toBase64 = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split('base64,')[1] ?? '');
    reader.onerror = () => reject(new Error(`${file.name} could not be read. Is it a folder?`));
    reader.readAsDataURL(file);
  });

/** The desktop window names its files, which then stream. A browser has to send their bytes. */
export async function sourcesOf(files: File[]): Promise<LogSource[]> {
  const paths = files.map((file) => desktop?.pathOf?.(file));
  const upload = files.reduce((bytes, { size }, index) => bytes + (paths[index] ? 0 : size), 0);
  if (upload > MAX_UPLOAD_BYTES) {
    const sizes = `A browser can send ${formatBytes(MAX_UPLOAD_BYTES)}, and this is ${formatBytes(upload)}.`;
    throw new Error(`${sizes} Give its path on the host instead, or gzip it.`);
  }
  return Promise.all(
    files.map(async (file, index): Promise<LogSource> => {
      const path = paths[index];
      return path ? { kind: 'path', path } : { kind: 'bytes', name: file.name, base64: await toBase64(file) };
    }),
  );
}
