// A hang writes nothing, so all that a log can show of one is where it stops.
import type { CauseId } from '../../api/cause-ids';
import { OTHER_EXCEPTION, type Entry } from './catalogue';
import type { Match } from './matcher';
import { sightingOf, type Sighting } from './sightings';
import { openSource } from './source';
import type { LineSplitter } from './splitter';
import type { Placed } from './tracebacks';
import { isHarmless } from './weigh';

const stall = (cause: CauseId, alternatives: CauseId[], example: string, summary: string, role?: 'doubt'): Entry => ({
  cause,
  signature: { example, confidence: 'possible', alternatives, summary, role },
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
// Most excerpts of a healthy start end here too.
const AFTER_SETUP = stall(
  'p2p-blocked-iommu-acs',
  ['bar1-p2p-mapping', 'nccl-uds-hang'],
  'NCCL INFO Connected all rings\nNCCL INFO ncclCommInitRank comm 0x55bb20 rank 0 nranks 2 - Init COMPLETE',
  'NCCL was set up without a fault, and the log shows no work after that',
  'doubt',
);
export const STALLS = [IN_PROBE, IN_NCCL, IN_SETUP, AFTER_SETUP];

const PROBING = /generating GPU P2P access cache/i;
const CONNECTING =
  /is using nccl ?==|via P2P\/|Init START|Init (torch distributed|nccl) begin|NCCL INFO Connected all (rings|trees)|P2P=Enabled Bandwidth|Run kernel on GPU/;
/** What the other processes of a hung job go on writing, and what ends it. */
const WAITING =
  /nccl|waiting|No available shared memory broadcast|world_size=|\[Gloo\]|DEBUG|^\^C|^#|" 503|Interrupt|SIG(INT|TERM)|shut(ting )?down|watchdog|time(d )?out/i;
const PROGRESS =
  /startup complete|fired up|Uvicorn running|distributed ends|is assigned as|reading GPU P2P|reduce is disabled|load(ing)? (model|weight|safetensors|checkpoint)|model loading|KV cache|Captur|(Decode|Prefill) batch|throughput|HTTP\/1|bus bandwidth|values : 0|Destroy COMPLETE|(\d+\.\d+ +){2}|\dit\/s|\b(epoch|loss|step|iter(ation)?|passed|finished|completed|success\w*|done|ready)\b/i;
const NO_PROGRESS =
  /NCCL INFO(?!.*Destroy COMPLETE)|waiting|\bnot\b|never|No available|" 503|^#.*warmup|\b(hang|stuck)/i;
/** With more lines than this after it, the job got past that place. */
const MOST_OTHER_LINES = 4;

interface Read {
  line: Placed;
  matches: Match[];
  /** The pattern of the place where jobs hang that this line marks. */
  place?: RegExp;
}

/** The words may have been wrapped onto this line from the one before. */
function placeOf({ message, prefixed }: Placed, previous?: Read): RegExp | undefined {
  const before = prefixed ? '' : (previous?.line.message ?? '');
  return [PROBING, CONNECTING].find(
    (place) => place.test(message) || (!place.test(before) && place.test(`${before} ${message}\n${before}${message}`)),
  );
}

/** Whether a communicator over cuMem began and never completed. */
function setupHangs(lines: Placed[]): boolean {
  const begun = new Set<string>();
  for (const { message } of lines) {
    const [, comm = '', state] = /(comm 0x\w+|commId \w+).* - Init (START|COMPLETE)/.exec(message.slice(0, 400)) ?? [];
    if (state === 'START') begun.add(comm);
    else begun.delete(comm);
  }
  return begun.size > 0 && !lines.some(({ message }) => /via (P2P\/(?!CUMEM)|SHM)/.test(message));
}

/** An error that gives a reason. A bare timeout gives none, and is how a hang often ends. */
function isTelling(match: Match): boolean {
  const { entry, text } = match;
  if (entry === OTHER_EXCEPTION) return !/time(d )?out/i.test(text);
  if (!entry.cause) return /Cuda failure|NCCL (error|failure)/i.test(text);
  return entry.signature.role !== 'hint' && !isHarmless(match);
}

/** The last lines, from where the job last worked or gave a reason not to, and whether it worked to the end. */
function idleLines(lines: Read[]): { idle: Read[]; running: boolean } {
  const idle: Read[] = [];
  let others = 0;
  let failed = false;
  for (const read of [...lines].reverse()) {
    const { line, matches, place } = read;
    const { message, shape } = line;
    if (matches.some(isTelling)) break;
    failed ||= matches.some(({ entry }) => !entry.cause);
    if (shape === 'text' && matches.every(isHarmless) && !place) {
      if (PROGRESS.test(message) && !NO_PROGRESS.test(message)) return { idle, running: !failed };
      if (!WAITING.test(message)) others++;
    }
    if (others <= MOST_OTHER_LINES) idle.unshift(read);
  }
  return { idle, running: false };
}

/** `running`: the last thing that the job did was to work. A sighting: it stops at a place where jobs hang. */
export function readEnding(splitter: LineSplitter, source: string): 'running' | Sighting | undefined {
  const lines: Read[] = [];
  const tail = openSource((line, matches) => lines.push({ line, matches, place: placeOf(line, lines.at(-1)) }));
  tail.splitter.push(splitter.tail());
  tail.end();

  const { idle, running } = idleLines(lines);
  const last = (pattern: RegExp) => idle.filter(({ place }) => place === pattern).at(-1);
  const stop = last(PROBING) ?? last(CONNECTING);
  if (!stop) return running ? 'running' : undefined;

  const { line, place } = stop;
  const after = idle.slice(idle.indexOf(stop)).map((each) => each.line);
  const completed =
    after.every(({ message }) => message.includes('NCCL INFO')) &&
    after.some(({ message }) => message.includes('Init COMPLETE'));
  const inNccl = setupHangs(lines.map((each) => each.line)) ? IN_SETUP : completed ? AFTER_SETUP : IN_NCCL;
  const entry = place === PROBING ? IN_PROBE : inNccl;
  const number = line.number + splitter.lines - tail.splitter.lines;
  const sighting = sightingOf({ entry, groups: {}, text: line.message }, { ...line, number }, source);
  return { ...sighting, count: 1, writers: [sighting.first] };
}
