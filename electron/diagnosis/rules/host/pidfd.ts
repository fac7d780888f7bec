import type { Host } from '../../../../native-bridge/evidence/host';
import { valueOf } from '../../../../native-bridge/evidence/values';
import type { Suspicion } from '../../suspicion';
import { type CheckResult, type HostRule, unknown } from './rule';
import { eachSubject, foundIn, severityIfMissing, type Subject } from './subjects';

/** pidfd_getfd came with Linux 5.6. */
function lacksPidfd(release: string): boolean {
  const [major = NaN, minor = NaN] = release.split('.').map((part) => parseInt(part));
  return major < 5 || (major === 5 && minor < 6);
}

function judgePidfd({ kernelRelease, siblingPidfd }: Host, subject: Subject): CheckResult | undefined {
  const severity = severityIfMissing(subject, 'pidfd');
  if (!severity) return undefined;
  const lacking = (suspicion: Omit<Suspicion, 'severity'>) =>
    foundIn(subject, subject.members, { ...suspicion, severity });
  const { privileges } = subject.members[0];
  const filtered = valueOf(privileges)?.seccompFilter && !valueOf(privileges)?.sysPtrace;
  const filterEvidence = filtered
    ? ['A seccomp filter is on without CAP_SYS_PTRACE; Docker’s default one then refuses pidfd_getfd']
    : [];

  // The test ran with this shell's privileges, so for a job it shows only what the kernel has. It beats the version,
  // since distributions backport the call.
  const errno = valueOf(siblingPidfd);
  const ofTest = errno ? [`pidfd_getfd between two sibling processes gave ${errno}`] : [];
  const release = valueOf(kernelRelease);
  if (errno === undefined ? release && lacksPidfd(release) : errno === 'ENOSYS') {
    return lacking({
      cause: 'pidfd-kernel-too-old',
      confidence: errno ? 'confirmed' : 'likely',
      summary: `Linux ${release ?? 'here'} has no pidfd_getfd. Only tensors shared from expandable segments need it.`,
      evidence: [...ofTest, 'The call came with Linux 5.6'],
    });
  }
  if (!subject.job && errno === null) return { detail: 'pidfd_getfd worked between two sibling processes.' };
  const tried = !subject.job && errno !== undefined;
  if (tried || filtered) {
    return lacking({
      cause: 'pidfd-denied',
      confidence: tried ? 'confirmed' : 'possible',
      summary: `Sibling processes of ${subject.name} ${tried ? 'cannot' : 'may be unable to'} take each other’s fds. Only tensors shared from expandable segments need that.`,
      evidence: [...(tried ? ofTest : []), ...filterEvidence],
    });
  }
  if (privileges.state !== 'ok') return unknown(privileges.reason);
  if (kernelRelease.state !== 'ok') return unknown(kernelRelease.reason);
  return { detail: `Linux ${release} has pidfd_getfd, and nothing shows that seccomp blocks it for ${subject.name}.` };
}

export const pidfd: HostRule = {
  id: 'pidfd',
  title: 'seccomp and pidfd',
  causes: ['pidfd-denied', 'pidfd-kernel-too-old'],
  judge: (facts) => eachSubject(facts, (subject) => judgePidfd(facts.host, subject)),
};
