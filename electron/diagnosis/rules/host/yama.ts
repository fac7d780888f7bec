import { type HostRule, unknown } from './rule';
import { eachSubject, foundIn, severityIfMissing } from './subjects';

const NO_ONE_ATTACHES = 3;

export const yama: HostRule = {
  id: 'yama',
  title: 'Yama',
  causes: ['pidfd-denied'],
  judge(facts) {
    const scope = facts.host.ptraceScope;
    if (scope.state === 'unsupported') return { detail: 'This kernel has no Yama.' };
    if (scope.state !== 'ok') return unknown(scope.reason);
    if (scope.value === 0) return { detail: 'ptrace_scope is 0.' };

    return eachSubject(facts, (subject) => {
      const severity = severityIfMissing(subject, 'pidfd');
      if (!severity) return undefined;
      const { privileges } = subject.members[0];
      if (privileges.state !== 'ok') return unknown(privileges.reason);
      if (privileges.value.sysPtrace && scope.value < NO_ONE_ATTACHES) {
        return { detail: `ptrace_scope is ${scope.value}, and ${subject.name} has CAP_SYS_PTRACE.` };
      }
      return foundIn(subject, subject.members, {
        cause: 'pidfd-denied',
        severity,
        confidence: 'likely',
        summary: `Yama’s ptrace_scope is ${scope.value}, so sibling processes of ${subject.name} cannot take each other’s fds. Only tensors shared from expandable segments need that.`,
        evidence: [
          `/proc/sys/kernel/yama/ptrace_scope is ${scope.value}`,
          privileges.value.sysPtrace ? 'At that level no capability is exempt' : 'CAP_SYS_PTRACE is not held',
        ],
      });
    });
  },
};
