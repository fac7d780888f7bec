import { Refusal } from '../../native-bridge/evidence/refusal';

/** Lets one active test run at a time: two would compete for the GPUs and spoil each other's results. */
export function createTestSlot() {
  let running: { controller: AbortController; ended: Promise<unknown> } | undefined;
  return {
    async run<T>(test: (signal: AbortSignal) => Promise<T>): Promise<T> {
      if (running) throw new Refusal('Another test is running. Wait for it, or cancel it.');
      const controller = new AbortController();
      const result = test(controller.signal).finally(() => (running = undefined));
      running = { controller, ended: result.catch(() => {}) };
      return result;
    },
    /** Resolves once the test has cleaned up. */
    async cancel(): Promise<void> {
      running?.controller.abort();
      await running?.ended;
    },
  };
}
