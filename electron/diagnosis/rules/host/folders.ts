// The two folders in which ranks meet: the temporary one for sockets, and /dev/shm for buffers.
import { SGLANG_LONGEST_TEMP_DIR } from '../../../../native-bridge/evidence/constants';
import { valueOf } from '../../../../native-bridge/evidence/values';
import { formatBytes } from '../../../present/format';
import {
  type CheckResult,
  eachSubject,
  found,
  type HostRule,
  isParallelJob,
  memberName,
  type Subject,
  unreadable,
} from './rule';

/** Python's multiprocessing adds one byte more to the folder than sglang does. */
const LONGEST_FOR_MULTIPROCESSING = SGLANG_LONGEST_TEMP_DIR - 1;

export const tempDir: HostRule = {
  id: 'temp-dir',
  title: 'TMPDIR',
  causes: ['socket-path-too-long'],
  judge: ({ subjects }) =>
    eachSubject(subjects, (subject) => {
      // A job's ranks all inherit TMPDIR from their launcher.
      const folder = subject.members[0].tempDir;
      if (folder.state !== 'ok') return unreadable('the TMPDIR', subject, folder);
      const bytes = Buffer.byteLength(folder.value);
      if (bytes <= LONGEST_FOR_MULTIPROCESSING) return { detail: `${folder.value} is short enough for socket paths.` };
      const breaksSglang = bytes > SGLANG_LONGEST_TEMP_DIR;
      return found({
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

const DOCKER_DEFAULT = 64 * 2 ** 20;

function judgeShm(subject: Subject): CheckResult {
  const { name, members } = subject;
  const shm = members[0].shm;
  if (shm.state !== 'ok') return unreadable('/dev/shm', subject, shm);

  const devices = new Set(members.flatMap((member) => valueOf(member.shm)?.device ?? []));
  if (devices.size > 1) {
    return found({
      cause: 'shm-not-shared',
      severity: 'warning',
      confidence: 'likely',
      summary: `The ranks of ${name} have ${devices.size} different /dev/shm mounts, so they cannot open each other’s segments.`,
      evidence: members.map((member) => `${memberName(member)}: device ${valueOf(member.shm)?.device ?? 'unknown'}`),
    });
  }

  const { totalBytes, freeBytes } = shm.value;
  const room = `${formatBytes(freeBytes)} free of ${formatBytes(totalBytes)}`;
  // A tmpfs mounted with no limit reports no size at all.
  if (totalBytes === 0) return { detail: `No size limit for ${name}.` };
  if (freeBytes > DOCKER_DEFAULT) return { detail: `${room} for ${name}.` };
  const small = totalBytes <= DOCKER_DEFAULT;
  return found({
    cause: 'shm-too-small',
    // A container's default size is ordinary until a job with several ranks runs in it.
    severity: small && !isParallelJob(subject) ? 'info' : 'warning',
    confidence: 'possible',
    summary: `/dev/shm of ${name} has ${room}, which NCCL can use up with a few ranks.`,
    evidence: [
      small ? 'Docker and Kubernetes give a container 64 MiB unless told otherwise' : 'It is large, but nearly full',
    ],
  });
}

export const sharedMemory: HostRule = {
  id: 'shared-memory',
  title: '/dev/shm',
  causes: ['shm-too-small', 'shm-not-shared'],
  judge: ({ subjects }) => eachSubject(subjects, judgeShm),
};
