// The machine that the contract suite runs on: the emulator, or with `npm run test:gpu` this one's real GPUs.
import { valueOf } from '../../native-bridge/evidence/values';
import { queryCuda } from '../../native-bridge/probes/gpus/cuda-query';
import { readGpus } from '../../native-bridge/probes/gpus/sampler';
import { workstationForTest } from '../support/workstation';

export const REAL = process.env.IPCSCOPE_TEST_GPU === 'real';

/** `gpus` are those that both NVML and CUDA show. */
export async function machineUnderTest() {
  const { env } = REAL ? process : workstationForTest('nvswitch-8');
  const cuda = await queryCuda(env);
  if (cuda.state !== 'ok') throw new Error(`the contract suite needs a GPU: ${cuda.message}`);
  const snapshot = await readGpus(env);
  const gpus = snapshot.gpus.filter(({ uuid }) => cuda.devices.some((device) => device.uuid === uuid));
  const visible = (index) => gpus.some((gpu) => gpu.index === index);
  const peers = snapshot.pairs.find(({ a, b, p2p }) => visible(a) && visible(b) && valueOf(p2p)?.advertised);
  return { env, devices: cuda.devices, snapshot, gpus, peers: peers && [peers.a, peers.b] };
}
