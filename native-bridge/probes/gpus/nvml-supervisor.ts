import type { Driver } from '../../evidence/gpus';
import { describeDeath } from '../../workers/failures';
import { startWorker, type Worker } from '../../workers/parent';
import { NvmlPicture } from './nvml-picture';
import type { NvmlMessage, NvmlRequest } from './nvml-protocol';
import { startAllowanceMs, type SamplerTimings } from './timings';

// The worker makes little garbage and runs for a moment each second: helper threads and the optimising compiler
// would cost more than they save.
const NODE_FLAGS = ['--single-threaded', '--no-opt', '--max-semi-space-size=1'];

/** Keeps one NVML worker going. It has no timer of its own: all happens when it is asked, or when the worker speaks. */
export class NvmlSupervisor {
  readonly picture = new NvmlPicture();
  driver: Driver = { state: 'starting', reason: 'The driver has not answered yet' };
  workstation: string | undefined;
  /** How often the driver has failed or gone away. */
  outages = 0;

  private worker: Worker<NvmlRequest> | undefined;
  /** Until the worker runs its own code it is `spawning`, and its silence is not the driver's. */
  private phase: 'spawning' | 'starting' | 'sampling' | 'ending' = 'spawning';
  private startedAt = 0;
  private heardAt = 0;
  private question: { answered: Promise<void>; settle(): void } | undefined;
  private failures = 0;
  private retryAt = 0;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly timings: SamplerTimings,
  ) {}

  get awaitsAnswer(): boolean {
    return this.question !== undefined;
  }

  /** Asks for a sample unless one is on its way. Resolves when it has come or cannot, which a hung driver delays. */
  ask(thorough: boolean): Promise<void> {
    if (this.question) return this.question.answered;
    if (!this.worker && performance.now() >= this.retryAt) this.start();
    if (!this.worker || this.phase === 'ending') return Promise.resolve();

    let settle = () => {};
    const answered = new Promise<void>((resolve) => (settle = resolve));
    this.question = { answered, settle };
    this.heardAt = performance.now();
    this.worker.send({ thorough });
    return answered;
  }

  /** Calls the driver hung if an answer is overdue. A slow one may still come, so the worker is given longer. */
  checkDeadline(): void {
    if (!this.question || this.phase === 'spawning') return;
    const { hungMs, replaceMs } = this.timings;
    const allowedMs = this.phase === 'starting' ? startAllowanceMs(this.env, this.timings) : hungMs;
    const silentMs = performance.now() - this.heardAt;
    if (silentMs < allowedMs) return;
    if (this.driver.state !== 'hung') {
      this.driver = {
        ...this.driver,
        state: 'hung',
        reason: `NVML gave no answer in ${Math.round(silentMs / 1000)} s`,
      };
    }
    if (silentMs >= allowedMs + replaceMs) void this.endWorker();
  }

  async stop(): Promise<void> {
    this.retryAt = Infinity;
    await this.endWorker();
  }

  private start(): void {
    this.phase = 'spawning';
    this.startedAt = performance.now();
    this.worker = startWorker<NvmlRequest, NvmlMessage>('nvml', {
      env: this.env,
      nodeFlags: NODE_FLAGS,
      onMessage: (message) => this.hear(message),
    });
    void this.worker.started.then(() => {
      if (this.phase !== 'spawning') return;
      this.phase = 'starting';
      this.heardAt = performance.now();
    });
    // The next one starts only after this, so workers that are stuck in the kernel cannot pile up.
    void this.worker.exited.then((exit) => {
      if (this.phase !== 'ending') {
        const reason = exit.ownFailure ? exit.stderr : `The process that reads NVML ${describeDeath(exit)}`;
        this.fail({ ...this.driver, state: exit.ownFailure ? 'unknown' : 'failed', reason });
      }
      this.worker = undefined;
    });
  }

  private hear(message: NvmlMessage): void {
    if (this.phase === 'ending') return;
    this.heardAt = performance.now();
    if (message.type === 'starting') return void (this.workstation = message.workstation);
    if (message.type === 'failed') return this.fail(message.driver);

    if (this.phase === 'sampling') this.failures = 0;
    this.phase = 'sampling';
    this.driver = message.driver;
    this.picture.apply(message.changes);
    this.settleQuestion();
    // A GPU that has been reset comes back only to a new session.
    const mayBeBack = this.picture.gpus.some((gpu) => gpu.memory.state === 'failed');
    if (mayBeBack && this.heardAt - this.startedAt >= this.timings.replaceMs) void this.endWorker();
  }

  private fail(driver: Driver): void {
    const { firstRetryMs, longestRetryMs, absentRetryMs } = this.timings;
    const backoffMs = Math.min(firstRetryMs * 2 ** this.failures++, longestRetryMs);
    this.retryAt = performance.now() + (driver.state === 'absent' ? absentRetryMs : backoffMs);
    this.outages++;
    this.driver = driver;
    if (driver.state !== 'failed' && driver.state !== 'unknown') this.picture.forgetGpus(driver.reason ?? driver.state);
    void this.endWorker();
  }

  private async endWorker(): Promise<void> {
    this.phase = 'ending';
    this.settleQuestion();
    await this.worker?.kill();
  }

  private settleQuestion(): void {
    this.question?.settle();
    this.question = undefined;
  }
}
