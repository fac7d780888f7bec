export const DEFAULT_WORKSTATION = 'pcie-4';

export function playWorkstation(name: string): { env: NodeJS.ProcessEnv; dispose(): void } {
  throw new Error(`no workstation ${name}`);
}
