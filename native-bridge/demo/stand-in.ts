import { startWorker, type Worker } from '../workers/parent';

export interface DemoRank {
  title: string;
  rank: number;
  leaks: boolean;
}

/** Starts a stand-in process, and waits until it has set itself up. */
export function startStandIn<Request>(
  name: string,
  env: NodeJS.ProcessEnv,
  request: Request,
): Promise<Worker<Request>> {
  return new Promise((resolve, reject) => {
    const worker = startWorker<Request, 'ready'>(name, { env, onMessage: () => resolve(worker) });
    void worker.exited.then(({ stderr }) => reject(new Error(stderr || `${name} ended as it started`)));
    worker.send(request);
  });
}
