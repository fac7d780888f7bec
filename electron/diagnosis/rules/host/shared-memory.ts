import { valueOf } from '../../../../native-bridge/evidence/values';
import { formatBytes } from '../../../present/format';
import type { CheckResult, HostRule } from './rule';
import { foundIn, eachSubject, isParallelJob, memberName, type Subject, unreadable } from './subjects';

const DOCKER_DEFAULT = 64 * 2 ** 20;

function judgeShm(subject: Subject): CheckResult {
  const { name, members } = subject;
  const shm = members[0].shm;
  if (shm.state !== 'ok') return unreadable('/dev/shm', subject, shm);

  const devices = new Set(members.flatMap((member) => valueOf(member.shm)?.device ?? []));
  if (devices.size > 1) {
    return foundIn(subject, members, {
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
  return foundIn(subject, members, {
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
  judge: (facts) => eachSubject(facts, judgeShm),
};
