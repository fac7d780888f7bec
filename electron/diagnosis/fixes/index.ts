// All the steps that a cause can offer.
export * from './all-reduce';
export * from './file-limit';
export * from './frameworks';
export * from './host';
export * from './launch';
export * from './nccl';
export * from './packages';
export * from './quote';
export * from './servers';
export * from './steps';
export * from './xids';
