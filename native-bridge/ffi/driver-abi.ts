/** Where the members that we touch lie in a C struct. Members are named as in C, so that a probe can check them. */
export interface StructLayout {
  size: number;
  at: Record<string, number>;
}

/** `handle` is a pointer that we only pass on; `pointer` is a Buffer. Anything else is a struct passed by value. */
export type Parameter = 'int' | 'uint' | 'uint64' | 'handle' | 'pointer' | StructLayout;

/** All that we assume of one of NVIDIA's libraries. test/conformance checks every entry against NVIDIA's header. */
export interface DriverAbi {
  soname: string;
  /** By exported symbol, with its version suffix. Every one returns a result code. */
  functions: Record<string, readonly Parameter[]>;
  structs: Record<string, StructLayout>;
  constants: Record<string, number>;
  results: Record<string, number>;
}

/** `cuMemAlloc_v2` is `cuMemAlloc` in source code, documentation and logs. */
export const sourceName = (symbol: string): string => symbol.replace(/_v\d+$/, '');
