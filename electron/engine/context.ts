import type { EventName, Payload } from '../api/contract';
import type { Run } from '../api/history';
import type { Status, Trends } from '../api/status';

/** What the engine gives to each group of handlers. */
export interface EngineContext {
  /** The environment that decides which driver is loaded. It changes when the demo starts or stops. */
  env(): NodeJS.ProcessEnv;
  emit<Name extends EventName>(name: Name, payload: Payload<Name>): void;
  /** The monitor's latest sample, or with `fresh` a new one. */
  status(options?: { fresh: boolean }): Promise<Status>;
  trends(): Trends;
  /** Throws a Refusal off Linux, and once the engine is closing. */
  requireWatch(): void;
  /** The emulated workstation being played, if any. */
  demo(): string | null;
  /** Remembers a run's findings for Verify, and returns it. */
  note<T extends Run>(run: T): Promise<T>;
  /** The same, and keeps the run in history. */
  keep<T extends Run>(run: T): Promise<T>;
  /** The same as `note`, for results that each replace the one before, as a followed log's do. */
  noteUpdates(): { add(run: Run): void; end(): void };
}

export interface TestContext extends EngineContext {
  /** Runs an active test: one at a time, and `test.cancel` aborts it. */
  exclusive<T>(test: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** Whether `test.cancel` was called since this call began. */
  cancelled(): boolean;
}
