import { valueOf } from '../../evidence/values';
import type { Sighting } from './sighting';

const SIZE_VARIABLES: Partial<Record<Sighting['framework'], string>> = {
  torchrun: 'LOCAL_WORLD_SIZE',
  openmpi: 'OMPI_COMM_WORLD_LOCAL_SIZE',
};
const TP_FLAG = /(?:^| )(?:--?tp|--tp-size|--tensor[-_]parallel[-_]size)[ =](\d+)(?: |$)/;
const MANY_HOSTS = /--nnodes[ =](?!1\b)|--distributed[-_]executor[-_]backend/;

/** The least number of ranks that a launcher has started on this host, where it says: a way to miss a dead one. */
export function sizeOf({ process, framework, launcher, indices }: Sighting): number | undefined {
  const variable = SIZE_VARIABLES[framework];
  const command = launcher.command.join(' ');
  const size = variable
    ? valueOf(process.variables())?.[variable]
    : 'tp' in indices && !MANY_HOSTS.test(command) && TP_FLAG.exec(command)?.[1];
  return size && /^\d{1,6}$/.test(size) ? Number(size) : undefined;
}
