import { avoidP2p, type Cause, rebootStep, rootStep, shellQuote } from '../cause';

const IOMMU_FAULT = {
  says: ['IO_PAGE_FAULT', 'DMAR: [DMA'],
  alternatives: ['bar1-p2p-mapping' as const],
  shows: 'state' as const,
};

export default {
  title: 'The IOMMU or ACS blocks traffic between GPUs',
  explanation:
    'The driver advertises P2P, but the IOMMU translates the GPUs’ addresses, or PCIe bridges with ACS send their traffic up to it. Copies then hang or arrive as zeros. The job usually stops without a message, with its GPUs at 100%.',
  signatures: [
    {
      example:
        'nvidia 0000:21:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0011 address=0x90000040 flags=0x0020]',
      ...IOMMU_FAULT,
      matches: /nvidia +[\da-f]{4}:/i,
      summary: 'The IOMMU refused a GPU’s memory access',
    },
    {
      example:
        'DMAR: [DMA Write NO_PASID] Request device [21:00.0] fault addr 0x90000000 [fault reason 0x05] PTE Write access is not set',
      ...IOMMU_FAULT,
      unless: /\b(?!nvidia)[a-z][\w-]+ [\da-f]{4}:[\da-f]{2}:[\da-f]{2}\.\d: |device \[00:/,
      confidence: 'possible',
      summary: 'The IOMMU refused a memory access by a device that may be a GPU',
    },
  ],
  nextTest:
    '`ipcscope doctor` runs a test exchange on every GPU pair, with a deadline and verified bytes, and reads the IOMMU and ACS settings.',
  fixes: ({ acsBridges = [] }) => [
    avoidP2p,
    acsBridges.length > 0 &&
      rootStep(
        'Turn ACS redirection off on the bridges above the GPUs, until the next boot',
        'Devices under these bridges are no longer isolated. Never do this on a host that passes devices to virtual machines.',
        acsBridges.map((bridge) => `sudo setpci -s ${shellQuote(bridge)} ECAP_ACS+0x6.w=0000`).join('\n'),
      ),
    {
      ...rebootStep(
        'Put the IOMMU in passthrough mode',
        'Devices can then reach all of memory. On Fedora and RHEL use grubby --update-kernel=ALL --args=iommu=pt.',
        'sudoedit /etc/default/grub && sudo update-grub',
      ),
      snippet: { file: '/etc/default/grub, at the end', text: 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX iommu=pt"' },
    },
    rebootStep(
      'As a last resort, turn ACS and the IOMMU (VT-d, AMD-Vi) off in firmware',
      'Removes DMA isolation and breaks passthrough to virtual machines.',
    ),
  ],
  verify: 'pairs',
  sources: [
    'NVIDIA/nccl/issues/2079',
    'local-inference-lab/vllm/issues/262',
    'tinygrad/open-gpu-kernel-modules/issues/18',
  ],
} satisfies Cause;
