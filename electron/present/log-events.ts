import type { ExplainResult, LogEvent } from '../api/logs';
import { type RichCell, toned } from './cells';

const ROLES: Record<LogEvent['role'], RichCell> = {
  cause: toned('Cause', 'error'),
  echo: toned('Echo', 'warning'),
  harmless: toned('Harmless', 'good'),
  unrelated: toned('Not IPC', 'muted'),
  context: toned('Context', 'muted'),
};

/** The lines of a log that matter. The source is named only if there are several. */
export const eventRows = ({ events, sources }: Pick<ExplainResult, 'events' | 'sources'>) =>
  events.map((event) => ({
    ...event,
    role: ROLES[event.role],
    source: sources.length > 1 ? event.source : undefined,
    repeats: event.count > 1 && `${event.count} times`,
  }));
