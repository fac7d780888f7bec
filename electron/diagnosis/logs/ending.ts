// A hang writes nothing, so all that a log can show of one is where it stops.
import type { CauseId } from '../../api/cause-ids';
import type { Entry } from './catalogue';
import type { Match } from './matcher';
import { sightingOf, type Sighting } from './sightings';
import { openSource } from './source';
import type { LineSplitter } from './splitter';
import type { Placed } from './tracebacks';

const stall = (cause: CauseId, alternatives: CauseId[], example: string, summary: string): Entry => ({
  cause,
  signature: { example, confidence: 'possible', alternatives, summary },
});

const IN_PROBE = stall(
  'p2p-probe-stuck',
  ['p2p-blocked-iommu-acs', 'bar1-p2p-mapping'],
  'generating GPU P2P access cache in /root/.cache/vllm/gpu_p2p_access_cache_for_0,1.json',
  'The log stops in vLLM’s P2P test',
);
const IN_NCCL = stall(
  'p2p-blocked-iommu-acs',
  ['bar1-p2p-mapping', 'nccl-uds-hang'],
  'vLLM is using nccl==2.27.5',
  'The log stops where the GPUs first exchange data',
);
const IN_SETUP = stall(
  'nccl-uds-hang',
  ['p2p-blocked-iommu-acs', 'bar1-p2p-mapping'],
  'NCCL INFO ncclCommInitRank comm 0x55bb20 rank 0 nranks 2 commId 0x3333cccc - Init START',
  'The log stops while an NCCL communicator is being set up',
);
export const STALLS = [IN_PROBE, IN_NCCL, IN_SETUP];

const PROBING = /generating GPU P2P access cache/i;
const CONNECTING =
  /is using nccl ?==|via P2P\/|Init START|Init (torch distributed|nccl) begin|NCCL INFO Connected all (rings|trees)/;
/** What the other processes of a hung job go on writing, and what ends it. */
const WAITING =
  /NCCL (INFO|version)|nccl|waiting|No available shared memory broadcast|world_size=|\[Gloo\]|DEBUG|^\^C|Interrupt|SIG(INT|TERM)|shut(ting )?down|watchdog|time(d )?out/i;
const PROGRESS =
  /startup complete|fired up|Uvicorn running|distributed ends|is assigned as|reading GPU P2P|load(ing)? (model|weight|safetensors)|model loading|Captur|(Decode|Prefill) batch|throughput|HTTP\/1|bus bandwidth|Destroy COMPLETE|\b(epoch|loss|step|passed|finished|success\w*|done|ready)\b/i;
const NO_PROGRESS = /NCCL INFO(?!.*Destroy COMPLETE)|waiting|awaiting|\bnot\b|never|No available/i;
/** With more lines than this after it, the job got past that place. */
const MOST_OTHER_LINES = 4;

type Read = { line: Placed; matches: Match[] };

/** Whether a communicator over cuMem began and never completed. */
function setupHangs(lines: Read[]): boolean {
  const begun = new Set<string>();
  for (const { line } of lines) {
    const [, comm = '', state] =
      /(commId \w+|comm 0x\w+)(?!.*commId).* - Init (START|COMPLETE)/.exec(line.message.slice(0, 400)) ?? [];
    if (state === 'START') begun.add(comm);
    else begun.delete(comm);
  }
  const otherTransport = lines.some(({ line }) => /via (P2P\/(?!CUMEM)|SHM)/.test(line.message));
  return begun.size > 0 && !otherTransport;
}

/** `running`: the last thing that the job did was to work. A sighting: it stops at a place where jobs hang. */
export function readEnding(splitter: LineSplitter, source: string): 'running' | Sighting | undefined {
  const lines: Read[] = [];
  const tail = openSource((line, matches) => lines.push({ line, matches }));
  tail.splitter.push(splitter.tail());
  tail.end();

  let others = 0;
  let failed = false;
  for (const { line, matches } of [...lines].reverse()) {
    const { message, shape } = line;
    const causes = matches.map(({ entry }) => entry).filter(({ cause }) => cause !== 'harmless-fallback');
    if (causes.some(({ cause, signature }) => cause && signature.role !== 'hint' && !/time(d )?out/i.test(message)))
      break;
    failed ||= causes.some(({ cause }) => !cause);
    if (PROBING.test(message) || CONNECTING.test(message)) {
      if (others > MOST_OTHER_LINES) break;
      const entry = PROBING.test(message) ? IN_PROBE : setupHangs(lines) ? IN_SETUP : IN_NCCL;
      const number = line.number + splitter.lines - tail.splitter.lines;
      const sighting = sightingOf({ entry, groups: {}, text: message }, { ...line, number }, source);
      return { ...sighting, count: 1, writers: [sighting.first] };
    }
    if (/Cuda failure|NCCL (error|failure)/i.test(message)) break;
    if (shape !== 'text' || matches.length) continue;
    if (PROGRESS.test(message) && !NO_PROGRESS.test(message)) return failed ? undefined : 'running';
    if (!WAITING.test(message)) others++;
  }
  return undefined;
}
