import type { Phase, RankError } from '../evidence/exchange';
import { readFileLimits } from '../probes/limits';
import { RankProcess } from './rank-process';
import type { Peer, Steps } from './steps';

/** The rank process that the pair tests run on one GPU. It is replaced when it hangs or dies. */
export class GpuProcess {
  /** Of the present process, since its start or its last release. */
  errors: RankError[] = [];
  private process: RankProcess | undefined;
  private closed = false;

  constructor(
    readonly gpu: { index: number; uuid: string },
    readonly rank: number,
    private readonly setting: { env: NodeJS.ProcessEnv; worldSize: number; timeoutMs: number },
  ) {}

  asPeer(handles: number): Peer {
    return { rank: this.rank, pid: this.process?.pid ?? 0, gpuUuid: this.gpu.uuid, handles };
  }

  /** Does nothing if one is running. A GPU on which none could start is not tried again, and keeps its error. */
  async start(): Promise<void> {
    if (this.process?.usable) return;
    await this.stop();
    if (this.closed) return;
    const { rank, gpu } = this;
    const { env, worldSize, timeoutMs } = this.setting;
    this.errors = [];
    this.process = new RankProcess(rank, gpu.uuid, env, (event) => {
      if (event.type === 'error') this.errors.push(event.error);
    });
    const limits = readFileLimits(process.pid);
    const input = { rank, worldSize, gpuUuid: gpu.uuid, limits, timeoutMs, tryFabric: false };
    if (!(await this.ask('start', input))) await this.close();
  }

  /** No answer means that the step failed, or that no process is running. */
  async ask<P extends Phase>(phase: P, input: Steps[P], timeoutMs = this.setting.timeoutMs) {
    return this.process?.ask(phase, input, timeoutMs);
  }

  /** Readies the process for its next test. One that cannot release its memory is ended. */
  async release(): Promise<void> {
    if (await this.ask('release', {})) this.errors = [];
    else await this.stop();
  }

  async stop(): Promise<void> {
    await this.process?.stop();
  }

  /** Stops it for good. */
  close(): Promise<void> {
    this.closed = true;
    return this.stop();
  }
}
