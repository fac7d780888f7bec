import { valueOf } from '../../../../native-bridge/evidence/values';
import { sentence } from '../../../present/format';
import { expandableSettings, firstAllReduceSetting, hasFlag } from '../../fixes/servers';
import type { Suspicion } from '../../suspicion';
import { type CheckResult, eachSubject, type HostRule, isParallelJob, type Subject, unreadable } from './rule';

/** A setting that conflicts with expandable segments, and the evidence for it. */
type Conflict = Pick<Suspicion, 'cause' | 'severity' | 'confidence'> & { against: string; evidence: string[] };

function legacyAllReduce(subject: Subject, environment: Record<string, string>): Conflict | undefined {
  const { job, members } = subject;
  if (job && (!isParallelJob(subject) || hasFlag(job.launcher.command, '--disable-custom-all-reduce')))
    return undefined;
  const conflict = (severity: Conflict['severity'], against: string, ...evidence: string[]): Conflict => ({
    cause: 'legacy-ipc-on-vmm',
    severity,
    confidence: severity === 'info' ? 'possible' : 'likely',
    against,
    evidence,
  });
  if (job?.framework === 'vllm') return conflict('warning', 'vLLM’s custom all-reduce cannot share');
  if (job && job.framework !== 'sglang') return undefined;
  const firstAllReduce = firstAllReduceSetting(environment);
  if (firstAllReduce) return conflict('warning', 'sglang’s custom all-reduce v1 cannot share', firstAllReduce);
  if (!job) return conflict('info', 'the custom all-reduce of vLLM and of older sglang cannot share');
  return members[0].exchangesVmmHandles === false
    ? conflict('warning', 'this build of sglang cannot share', 'Its build has no code that exchanges VMM handles')
    : undefined;
}

function sleepMode({ job }: Subject): Conflict | undefined {
  if (!hasFlag(job?.launcher.command, '--enable-sleep-mode')) return undefined;
  return {
    cause: 'expandable-vs-mempool',
    severity: 'warning',
    confidence: 'possible',
    against: 'the sleep mode of older vLLM refuses',
    evidence: ['The command has --enable-sleep-mode'],
  };
}

/** With a channel the allocator may choose FABRIC handles; without one UCX cannot use its memory. */
function handleType({ job, members }: Subject): Conflict | undefined {
  const channels = valueOf(members[0].imexChannels);
  if (channels?.length) {
    return {
      cause: 'handle-type-mismatch',
      severity: 'info',
      confidence: 'possible',
      against: 'some PyTorch builds export as FABRIC handles and import as fds',
      evidence: ['An IMEX channel can be opened'],
    };
  }
  if (!channels || !job?.launcher.command.some((word) => /nixl/i.test(word))) return undefined;
  return {
    cause: 'vmm-silent-fallback',
    severity: 'warning',
    confidence: 'possible',
    against: 'UCX may silently copy over TCP',
    evidence: ['The command names NIXL, and no IMEX channel can be opened'],
  };
}

function judgeAllocator(subject: Subject): CheckResult {
  const { name, members } = subject;
  const { environment } = members[0];
  if (environment.state !== 'ok') return unreadable('the environment', subject, environment);
  const settings = expandableSettings(environment.value);
  if (!settings.length) return { detail: `Expandable segments are off for ${name}.` };

  const suspicions = [legacyAllReduce(subject, environment.value), sleepMode(subject), handleType(subject)]
    .filter((conflict) => conflict !== undefined)
    .map(({ against, evidence, ...conflict }) => ({
      ...conflict,
      summary: sentence(`${name} uses expandable segments, which ${against}.`),
      evidence: [...settings, ...evidence],
    }));
  const detail = suspicions.map(({ summary }) => summary).join(' ');
  return { suspicions, detail: detail || `Nothing conflicts with the expandable segments of ${name}.` };
}

export const allocator: HostRule = {
  id: 'allocator',
  title: 'Allocator settings',
  causes: ['legacy-ipc-on-vmm', 'expandable-vs-mempool', 'handle-type-mismatch', 'vmm-silent-fallback'],
  judge: ({ subjects }) => eachSubject(subjects, judgeAllocator),
};
