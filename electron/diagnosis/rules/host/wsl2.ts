import { valueOf } from '../../../../native-bridge/evidence/values';
import { found, type HostRule, isParallelJob, unknown } from './rule';

export const wsl2: HostRule = {
  id: 'wsl2',
  title: 'WSL2',
  causes: ['wsl2-ipc'],
  judge({ host: { kernelRelease, hasDxg }, subjects }) {
    const release = valueOf(kernelRelease) ?? '';
    const evidence = [
      ...(/microsoft/i.test(release) ? [`The kernel is ${release}`] : []),
      ...(hasDxg ? ['/dev/dxg exists'] : []),
    ];
    if (!evidence.length)
      return kernelRelease.state === 'ok' ? { detail: 'This is native Linux.' } : unknown(kernelRelease.reason);
    return found({
      cause: 'wsl2-ipc',
      severity: subjects.some(isParallelJob) ? 'warning' : 'info',
      confidence: 'possible',
      summary: 'This is WSL2, where GPU memory shared between processes can fail to open or read as zeros.',
      evidence,
    });
  },
};
