import { SGLANG_LONGEST_TEMP_DIR } from '../../../../native-bridge/evidence/constants';
import type { HostRule } from './rule';
import { foundIn, eachSubject, unreadable } from './subjects';

/** Python's multiprocessing adds one byte more to the folder than sglang does. */
const LONGEST_FOR_MULTIPROCESSING = SGLANG_LONGEST_TEMP_DIR - 1;

export const tempDir: HostRule = {
  id: 'temp-dir',
  title: 'TMPDIR',
  causes: ['socket-path-too-long'],
  judge: (facts) =>
    eachSubject(facts, (subject) => {
      // A job's ranks all inherit TMPDIR from their launcher.
      const folder = subject.members[0].tempDir;
      if (folder.state !== 'ok') return unreadable('the TMPDIR', subject, folder);
      const bytes = new TextEncoder().encode(folder.value).length;
      if (bytes <= LONGEST_FOR_MULTIPROCESSING) return { detail: `${folder.value} is short enough for socket paths.` };
      const breaksSglang = bytes > SGLANG_LONGEST_TEMP_DIR;
      return foundIn(subject, subject.members, {
        cause: 'socket-path-too-long',
        severity: breaksSglang ? 'error' : 'warning',
        confidence: 'confirmed',
        summary: `The temporary folder of ${subject.name} is ${bytes} bytes long, too long for the sockets of ${breaksSglang ? 'sglang and ' : ''}Python’s multiprocessing.`,
        evidence: [
          `Temporary folder: ${folder.value}`,
          `sglang leaves room for ${SGLANG_LONGEST_TEMP_DIR} bytes, and multiprocessing for ${LONGEST_FOR_MULTIPROCESSING}`,
        ],
        situation: { tempDir: folder.value },
      });
    }),
};
