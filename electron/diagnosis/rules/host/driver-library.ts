import { valueOf } from '../../../../native-bridge/evidence/values';
import { sentence } from '../../../present/format';
import { eachSubject, found, type HostRule, type Member, memberName, notApplicable, unknown, unreadable } from './rule';

const CUDA_MISMATCH = /SYSTEM_DRIVER_MISMATCH|COMPAT_NOT_SUPPORTED_ON_DEVICE/;

const libraryVersion = ({ libcuda }: Member) => /libcuda\.so\.(\d+\.[\d.]+)$/.exec(valueOf(libcuda) ?? '')?.[1];

export const driverLibrary: HostRule = {
  id: 'driver-library',
  title: 'Driver and library',
  causes: ['driver-lib-mismatch'],
  judge({ driver, gpus, host, subjects }) {
    const module = valueOf(host.moduleVersion);
    const moduleEvidence = module ? [`The loaded kernel module is ${module}`] : [];
    const refusals = [
      ...(driver.state === 'mismatch' ? [driver.reason ?? 'NVML refused to start'] : []),
      ...gpus.flatMap(({ cuda }) => (cuda.state !== 'ok' && CUDA_MISMATCH.test(cuda.reason) ? [cuda.reason] : [])),
    ];
    if (refusals.length) {
      const preferred = valueOf(host.shell.libcuda);
      return found({
        cause: 'driver-lib-mismatch',
        severity: 'error',
        confidence: 'confirmed',
        summary: 'The NVIDIA libraries that this shell loads do not match the kernel module.',
        evidence: [
          ...new Set(refusals),
          ...moduleEvidence,
          ...(preferred ? [`LD_LIBRARY_PATH puts ${preferred} first`] : []),
        ],
      });
    }
    if (driver.state !== 'ok') return unknown(`the driver is ${driver.state.replace('-', ' ')}`);
    if (host.hasDxg) return notApplicable('Under WSL2 the driver is Windows’s.');
    if (host.moduleVersion.state !== 'ok') return unknown(host.moduleVersion.reason);

    return eachSubject(subjects, (subject) => {
      const odd = subject.members.filter((member) => (libraryVersion(member) ?? module) !== module);
      const { libcuda } = subject.members[0];
      if (libcuda.state === 'denied') return unreadable('the libraries', subject, libcuda);
      if (!odd[0]) return { detail: `The libraries match kernel module ${module}.` };
      // A forward-compatibility libcuda is meant to differ, and where CUDA has started it works.
      const works = subject.job
        ? odd.every(({ rank }) => rank?.gpus.length)
        : gpus.some(({ cuda }) => cuda.state === 'ok');
      const differs = `${subject.name} loads libcuda ${libraryVersion(odd[0])} with kernel module ${module}`;
      if (works) return { detail: sentence(`${differs}, and CUDA starts with it.`) };
      return found({
        blamed: odd,
        cause: 'driver-lib-mismatch',
        severity: 'warning',
        confidence: 'possible',
        summary: sentence(`${differs}, and CUDA has not started with it.`),
        evidence: [...moduleEvidence, ...odd.map((member) => `${memberName(member)}: ${valueOf(member.libcuda)}`)],
      });
    });
  },
};
