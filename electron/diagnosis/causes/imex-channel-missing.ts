import {
  type Cause,
  driverOption,
  inContainer,
  onlyIf,
  podContainer,
  rootStep,
  setContainer,
  setEnvironment,
} from '../cause';

const CHANNELS = '/dev/nvidia-caps-imex-channels';
const MAJOR = `"$(awk '/nvidia-caps-imex-channels/ { print $1 }' /proc/devices)"`;

export default {
  title: 'FABRIC handles need an IMEX channel, and none is accessible',
  explanation:
    'The GPU advertises FABRIC handles, but the driver gives them only to a process that can open an IMEX channel. On one host nothing is lost, since POSIX fds do the same work. Only NVLink between hosts needs a channel.',
  inLogs: 'optional',
  missingFeature: 'always',
  onlyOver: 'fabric',
  signatures: [
    {
      example: 'NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system.',
      says: ['is available but not'],
      matches: /MNNVL/,
    },
  ],
  nextTest: '`ipcscope exchange --transport fabric` makes a real FABRIC handle.',
  fixes: [
    setEnvironment('On one host, keep NCCL from asking for FABRIC', 'No NVLink between hosts.', {
      NCCL_MNNVL_ENABLE: '0',
    }),
    ({ imexMajor = MAJOR }) =>
      rootStep(
        'Or create channel 0 on the host, until the next boot',
        'Every user who can open it can import the others’ FABRIC memory.',
        `sudo mkdir -p ${CHANNELS}\nsudo mknod -m 666 ${CHANNELS}/channel0 c ${imexMajor} 0`,
      ),
    onlyIf(
      inContainer,
      setContainer(
        'Pass the channel into the container',
        'The container can import all FABRIC memory on that channel.',
        {
          docker: `--device ${CHANNELS}/channel0`,
          compose: [`devices: [${CHANNELS}/channel0]`],
          kubernetes: podContainer('env:', '  - { name: NVIDIA_IMEX_CHANNELS, value: "0" }'),
        },
      ),
    ),
    driverOption(
      'Have the driver create it at every boot',
      'The channel is open to every user.',
      'nvidia-imex.conf',
      'NVreg_CreateImexChannel0=1',
    ),
  ],
  verify: 'fabric-exchange',
  sources: ['NVIDIA/nccl/issues/1925'],
} satisfies Cause;
