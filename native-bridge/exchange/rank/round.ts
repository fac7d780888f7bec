import { TRANSPORT_TRAITS } from '../../evidence/transports';
import { messageOf } from '../../evidence/values';
import { DriverError } from '../../ffi/driver-library';
import { close, SystemError } from '../../ffi/libc';
import { listenAt } from '../../ffi/socket';
import { fdTable, growFdTable } from '../fd-table';
import { NotExportedMemory } from '../memory/host';
import type { Allocation, Allocator, Import, MemoryBackend, Token } from '../memory/memory';
import { Pattern } from '../memory/pattern';
import type { Answers, Peer, Steps } from '../steps';
import { CARRIERS } from './carriers';
import type { FaultHooks } from './faults';
import { Inbox } from './inbox';
import { Outbox } from './outbox';
import { failureOf, report } from './reporter';
import { swapFds } from './swap-fds';

export interface Setting extends Pick<Steps['start'], 'rank' | 'worldSize' | 'timeoutMs'> {
  memory: MemoryBackend;
  hooks: FaultHooks;
}

/** The message that sglang would give, or PyTorch for pidfd. */
function importFailure(call: string, error: unknown): string {
  if (error instanceof SystemError) return `${error.call}: ${error.text}`;
  if (error instanceof DriverError) return `${call}: CUresult.${error.code}`;
  return error instanceof NotExportedMemory ? `${call}: ${error.message}` : messageOf(error);
}

/** One rank's part in one exchange, from its allocations to their release. Each public method is one phase. */
export class Round {
  private readonly fdsBefore = fdTable().open;
  private readonly allocator: Allocator;
  private readonly pattern: Pattern;
  private readonly allocations: Allocation[] = [];
  private readonly imports = new Map<Peer, Import[]>();
  private tokens: Token[] = [];
  private owners: Peer[] = [];
  private listener: number | undefined;
  private inbox: Inbox | undefined;

  constructor(
    private readonly setting: Setting,
    private readonly plan: Steps['allocate'],
  ) {
    growFdTable(this.fdsBefore + (plan.handles + 1) * setting.worldSize);
    this.allocator = setting.memory.allocatorFor(plan.transport);
    this.pattern = new Pattern(plan.seed, plan.sizeBytes, setting.worldSize);
  }

  allocate(): object {
    const { rank, hooks } = this.setting;
    for (let index = 0; index < this.plan.handles; index++) {
      const allocation = this.allocator.allocate(this.plan.sizeBytes);
      this.allocations.push(allocation);
      this.pattern.fill(allocation, rank, index, report.tick);
      if (index === 0) hooks.afterFill(allocation);
    }
    return {};
  }

  export(): Answers['export'] {
    this.tokens = this.allocations.map((allocation, index) => {
      report.tick();
      const token = allocation.export();
      return index === 0 && typeof token === 'number' ? this.setting.hooks.firstFd(token) : token;
    });
    return { tokens: TRANSPORT_TRAITS[this.plan.transport].travels === 'socket' ? [] : this.tokens.map(String) };
  }

  listen({ path }: Steps['listen']): object {
    this.listener = listenAt(path, this.setting.worldSize);
    return {};
  }

  exchange({ peers, paths }: Steps['exchange']): Answers['exchange'] {
    const { rank, timeoutMs, hooks } = this.setting;
    this.owners = peers.filter(({ handles }) => handles > 0);
    hooks.beforeExchange();
    if (!paths || this.listener === undefined) return { complete: true, inFlightRetries: 0 };

    // Each rank starts with the one after it, so that no receiver has a queue of senders.
    const turn = [...peers.filter((peer) => peer.rank > rank), ...peers.filter((peer) => peer.rank < rank)];
    const destinations = this.tokens.length ? turn.map((peer) => ({ ...peer, path: paths[peer.rank] ?? '' })) : [];
    const outbox = new Outbox(rank, this.tokens.map(Number), destinations, hooks);
    this.inbox = new Inbox(this.owners, hooks);
    try {
      const complete = swapFds(this.listener, this.inbox, outbox, timeoutMs) && this.inbox.isComplete();
      return { complete, inFlightRetries: outbox.inFlightRetries };
    } finally {
      outbox.close();
    }
  }

  import({ tokens }: Steps['import']): object {
    const carrier = CARRIERS[this.plan.transport];
    for (const owner of this.owners) {
      const imports: Import[] = [];
      const received = this.inbox?.fds.get(owner.rank) ?? [];
      try {
        for (let index = 0; index < owner.handles; index++) {
          const token = received[index] ?? tokens[owner.rank]?.[index] ?? '';
          received[index] = undefined;
          imports.push(carrier.import(this.allocator, token, this.plan.sizeBytes, owner.pid));
          report.tick();
        }
        this.imports.set(owner, imports);
        report.pair(owner.rank, report.rank, 'imported');
      } catch (error) {
        this.fail(owner, error, importFailure(carrier.importCall(owner.rank), error));
        for (const imported of imports) imported.release();
      }
    }
    return {};
  }

  private fail(owner: Peer, error: unknown, message = messageOf(error)): void {
    const { memory, rank } = this.setting;
    const peerAccess = owner.gpuUuid === undefined ? undefined : memory.canAccess?.(owner.gpuUuid);
    report.error({ ...failureOf(error), message, peer: owner.rank, peerAccess });
    report.pair(owner.rank, rank, 'failed');
  }

  /** Maps one handle at a time: all of a large exchange at once would pass the kernel's limit on mappings. */
  verify({ measure }: Steps['verify']): Answers['verify'] {
    const { rank } = this.setting;
    const owners: Answers['verify']['owners'] = [];
    for (const [owner, imports] of this.imports) {
      let bytesPerSecond: number | undefined;
      try {
        imports.forEach((imported, index) => {
          const mapping = imported.map();
          try {
            this.pattern.checkAndAnswer(mapping, owner.rank, index, rank, report.tick);
            if (measure) bytesPerSecond = mapping.measure?.();
          } finally {
            mapping.unmap();
          }
        });
        owners.push({ rank: owner.rank, bytesPerSecond });
      } catch (error) {
        this.fail(owner, error);
      }
    }
    // Before any owner frees its memory: freeing legacy IPC memory that a peer still has open is undefined behaviour.
    this.releaseImports();
    return { owners };
  }

  /** A transfer counts only here, once the importer's answer has come back. */
  confirm({ importers }: Steps['confirm']): object {
    const { rank } = this.setting;
    const answering = new Set(importers);
    this.allocations.forEach((allocation, index) => {
      const check = this.pattern.readAnswers(allocation, rank, index);
      for (const importer of answering) {
        try {
          check(importer);
        } catch (error) {
          answering.delete(importer);
          report.error({ ...failureOf(error), peer: importer });
          report.pair(rank, importer, 'failed', index);
        }
      }
      report.tick();
    });
    for (const importer of answering) report.pair(rank, importer, 'verified', this.allocations.length);
    return {};
  }

  private releaseImports(): void {
    for (const imported of [...this.imports.values()].flat()) {
      imported.release();
      report.tick();
    }
    this.imports.clear();
  }

  release(): Answers['release'] {
    this.inbox?.close();
    if (this.listener !== undefined) close(this.listener);
    this.releaseImports();
    for (const allocation of this.allocations) {
      allocation.free();
      report.tick();
    }
    return { leakedFds: fdTable().open - this.fdsBefore };
  }
}
