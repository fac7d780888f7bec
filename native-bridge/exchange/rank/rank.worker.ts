// A rank process. It does one step at a time, as the coordinator tells it, and may block or die in any of them.
import type { Phase } from '../../evidence/exchange';
import { messageOf } from '../../evidence/values';
import { setFileLimits } from '../../ffi/process';
import { connectToParent } from '../../workers/child';
import { OUT_OF_RESOURCES } from '../../workers/failures';
import { fdTable, growFdTable } from '../fd-table';
import { openGpuMemory } from '../memory/gpu';
import { hostMemory } from '../memory/host';
import type { MemoryBackend } from '../memory/memory';
import type { Answers, RankMessage, Step, Steps } from '../steps';
import { hooksFor } from './faults';
import { Reporter, failureOf } from './reporter';
import { Round, type Setting } from './round';

const parent = connectToParent<Step, RankMessage>();
const report = new Reporter(parent.send);
let setting: Setting;
let round: Round;
let fdsBefore = 0;

/** A GPU can advertise FABRIC handles and still fail to export one, so only a real export counts. */
function tryFabric(memory: MemoryBackend): Answers['start']['fabric'] {
  try {
    const allocation = memory.allocatorFor('fabric').allocate(memory.granularity);
    try {
      allocation.export();
      return { exported: true };
    } finally {
      allocation.free();
    }
  } catch (error) {
    return { exported: false, reason: messageOf(error) };
  }
}

function start(input: Steps['start']): Answers['start'] {
  report.rank = input.rank;
  report.heartbeatSeconds = Math.min(0.1, input.timeoutMs / 4000);
  const memory = input.gpuUuid === undefined ? hostMemory : openGpuMemory(input.gpuUuid);
  setting = { ...input, memory, report, hooks: hooksFor(input.fault) };
  const fabric = input.tryFabric ? tryFabric(memory) : undefined;
  setFileLimits(input.limits);
  return { granularity: memory.granularity, freeBytes: memory.freeBytes?.(), fabric };
}

function perform(step: Step): Answers[Phase] {
  switch (step.phase) {
    case 'start':
      return start(step.input);
    case 'allocate':
      fdsBefore = fdTable().open;
      growFdTable(fdsBefore + (step.input.handles + 1) * setting.worldSize);
      round = new Round(setting, step.input);
      return round.allocate();
    case 'export':
      return round.export();
    case 'listen':
      return round.listen(step.input);
    case 'exchange':
      return round.exchange(step.input);
    case 'import':
      return round.import(step.input);
    case 'verify':
      return round.verify(step.input);
    case 'confirm':
      return round.confirm(step.input);
    case 'release':
      round.release();
      return { leakedFds: fdTable().open - fdsBefore };
  }
}

for (const step of parent.requests()) {
  report.phase = step.phase;
  try {
    parent.send({ type: 'done', answer: perform(step) });
  } catch (error) {
    if (OUT_OF_RESOURCES.test(messageOf(error))) throw error;
    const failure = failureOf(error);
    const exporting = step.phase === 'export' && failure.kind === 'call';
    report.error(exporting ? { ...failure, message: `VMM handle export failed: ${failure.message}` } : failure);
    parent.send({ type: 'done' });
  }
}
