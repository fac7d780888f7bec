const MiB = 2 ** 20;
const GiB = 2 ** 30;

/** A kind of card. The figures are plausible, not measured. */
export interface Model {
  name: string;
  pciDeviceId: number;
  pcieGeneration: number;
  powerLimitWatts: number;
  memoryBytes: number;
  bar1Bytes: number;
  contextBytes: number;
  /** CUDA numbers the fastest first. */
  speed: number;
  /** GeForce has no P2P, ECC or serial number; only data-centre cards have MIG and FABRIC handles. */
  line: 'geforce' | 'workstation' | 'data-centre';
}

export const RTX_4090: Model = {
  name: 'NVIDIA GeForce RTX 4090',
  pciDeviceId: 0x2684,
  pcieGeneration: 4,
  powerLimitWatts: 450,
  memoryBytes: 24 * GiB,
  bar1Bytes: 32 * GiB,
  contextBytes: 128 * MiB,
  speed: 3,
  line: 'geforce',
};

export const RTX_6000_ADA: Model = {
  name: 'NVIDIA RTX 6000 Ada Generation',
  pciDeviceId: 0x26b1,
  pcieGeneration: 4,
  powerLimitWatts: 300,
  memoryBytes: 48 * GiB,
  bar1Bytes: 64 * GiB,
  contextBytes: 256 * MiB,
  speed: 2,
  line: 'workstation',
};

export const RTX_5000_ADA: Model = {
  ...RTX_6000_ADA,
  name: 'NVIDIA RTX 5000 Ada Generation',
  pciDeviceId: 0x26b2,
  powerLimitWatts: 250,
  memoryBytes: 32 * GiB,
  speed: 1,
};

export const H100_SXM: Model = {
  name: 'NVIDIA H100 80GB HBM3',
  pciDeviceId: 0x2330,
  pcieGeneration: 5,
  powerLimitWatts: 700,
  memoryBytes: 80 * GiB,
  bar1Bytes: 128 * GiB,
  contextBytes: 512 * MiB,
  speed: 5,
  line: 'data-centre',
};

export const H100_NVL: Model = {
  ...H100_SXM,
  name: 'NVIDIA H100 NVL',
  pciDeviceId: 0x2321,
  powerLimitWatts: 400,
  memoryBytes: 94 * GiB,
  speed: 4,
};
