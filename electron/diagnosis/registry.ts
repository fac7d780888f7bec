import type { CauseId, HARDWARE_FAULTS, UNRELATED_CAUSES } from '../api/cause-ids';
import * as causes from './causes';
import type { Cause } from './cause';

/** The window cannot load the causes, so api/cause-ids.ts lists those with these traits. This keeps both equal. */
type InLogs<Id> = Id extends (typeof UNRELATED_CAUSES)[number] ? { inLogs: 'unrelated' } : { inLogs?: 'optional' };
type Hardware<Id> = Id extends (typeof HARDWARE_FAULTS)[number] ? { hardwareFault: true } : { hardwareFault?: never };

/** Fails to compile when an id has no cause. */
const CAUSES: { [Id in CauseId]: Cause & InLogs<Id> & Hardware<Id> } = causes;

export const causeOf = (id: CauseId): Cause => CAUSES[id];
