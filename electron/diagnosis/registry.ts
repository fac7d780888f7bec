import type { CauseId, UNRELATED_CAUSES } from '../api/cause-ids';
import * as causes from './all-causes';
import type { Cause } from './cause';

/** The window cannot load the causes, so api/cause-ids.ts lists the unrelated ones too. This keeps the two equal. */
type InLogs<Id> = Id extends (typeof UNRELATED_CAUSES)[number] ? { inLogs: 'unrelated' } : { inLogs?: 'optional' };

/** Fails to compile when an id has no cause. */
const CAUSES: { [Id in CauseId]: Cause & InLogs<Id> } = causes;

export const causeOf = (id: CauseId): Cause => CAUSES[id];
