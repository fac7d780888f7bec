import { valueOf } from '../../../../native-bridge/evidence/values';
import { eachSubject, found, type HostRule, memberName, unknown, unknownIf } from './rule';

export const securityModules: HostRule = {
  id: 'security-modules',
  title: 'SELinux and AppArmor',
  causes: ['lsm-strips-fd'],
  judge({ host: { selinuxEnforcing, apparmorEnabled }, subjects }) {
    const module = valueOf(selinuxEnforcing) ? 'SELinux' : valueOf(apparmorEnabled) ? 'AppArmor' : undefined;
    if (!module) return unknownIf(selinuxEnforcing, apparmorEnabled) ?? { detail: 'Neither is enforcing.' };

    return eachSubject(subjects, ({ name, members }) => {
      const labels = members.flatMap(({ securityLabel }) => valueOf(securityLabel) ?? []);
      // A policy applies only between different labels.
      if (new Set(labels).size < 2) {
        if (labels.length < members.length)
          return unknown(`${module} is on, and the label of ${name} could not be read`);
        return { detail: `${module} is on, and ${name} runs under one label, ${labels[0]}.` };
      }
      return found({
        cause: 'lsm-strips-fd',
        severity: 'warning',
        confidence: 'possible',
        summary: `The ranks of ${name} run under different ${module} labels, so the policy may drop the fds that they send each other.`,
        evidence: members.map((member) => `${memberName(member)}: ${valueOf(member.securityLabel) ?? 'unknown'}`),
      });
    });
  },
};
