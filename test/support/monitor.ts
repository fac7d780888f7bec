import { onTestFinished } from 'vitest';
import { startMonitor } from '../../electron/monitor/monitor';

/** A monitor of this test's own processes, whose clock moves a second with each `step`. */
export function steppedMonitor(env = process.env, options = {}) {
  let now = Date.now();
  const raised = [];
  const onRaised = (finding) => raised.push(finding);
  const monitor = startMonitor({ env, pid: process.pid, intervalMs: null, clock: () => now, onRaised, ...options });
  onTestFinished(monitor.stop);

  async function step(seconds = 1) {
    for (let count = 1; ; count++) {
      now += 1000;
      const { status } = await monitor.sample();
      if (count >= seconds) return status;
    }
  }
  return { ...monitor, raised, step, skip: (ms) => (now += ms) };
}

export const troubles = ({ findings }) => findings.filter(({ severity }) => severity !== 'info');
export const causes = (status) => troubles(status).map(({ cause }) => cause);

/** A rank with a context on the GPU that NVML numbers so. */
export const onGpu = (gpu) => ({ env: { CUDA_DEVICE_ORDER: 'PCI_BUS_ID' }, code: `use_gpu(${gpu})` });
