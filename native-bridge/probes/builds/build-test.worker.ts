// Tests an environment's send code with our receiver, then its receive code with our sender. The packets are few
// enough to wait in the socket, so each side runs to its end before the other begins.
import { fstatSync } from 'node:fs';
import type { BuildTest, Direction } from '../../evidence/builds';
import type { Packet } from '../../evidence/exchange';
import type { Reading } from '../../evidence/reading';
import { messageOf, ok, unread } from '../../evidence/values';
import { receiveFd, sendFd } from '../../exchange/fd-channel';
import { close } from '../../ffi/libc';
import { createMemfd, pageSize } from '../../ffi/memfd';
import { socketPair } from '../../ffi/socket';
import { connectToParent } from '../../workers/child';
import { runPython, type BuildTestRequest, Untestable } from './run-python';

const MOST_PACKETS = 16;
/** Not 0, so a wrong byte order shows; and unlike any index or count, so swapped fields show. */
const SENDER_RANK = 5;
const TASK = { rank: SENDER_RANK, count: 3 };

const inodeOf = (fd: number) => String(fstatSync(fd, { bigint: true }).ino);

/** Compares the rank, index and inode of what arrived with what was sent. */
function compare(arrived: string[][], fds: number[]): Direction {
  const wrong = (fault: Direction['fault'], message: string) => ({ ok: false, fault, message });
  const counts = `${fds.length} fds went in and ${arrived.length} came out`;
  if (arrived.length !== fds.length) return wrong(arrived.length < fds.length ? 'missing' : 'duplicate', counts);
  for (const [at, fd] of fds.entries()) {
    const [rank, index, inode] = arrived[at] ?? [];
    if (rank !== String(SENDER_RANK) || index !== String(at)) {
      return wrong('fields', `rank ${SENDER_RANK}, index ${at} came out as rank ${rank}, index ${index}`);
    }
    if (inode !== inodeOf(fd))
      return wrong('other-fd', `the fd that came out for index ${at} is not the one that went in`);
  }
  return { ok: true };
}

/** A mock's answers can make correct code raise, or send other numbers. */
function unlessMocked(result: Direction, mocked: string[] = []): Direction {
  if (result.ok || !mocked.length) return result;
  throw new Untestable(`its code failed with a mock in place of ${mocked.join(' and ')} (${result.message})`);
}

function trySending(request: BuildTestRequest, fds: number[]): BuildTest['send'] {
  const [ours, theirs] = socketPair();
  const { pid, failure, mocked } = runPython(request, { ...TASK, direction: 'send' }, [theirs, ...fds]);
  const packets: Packet[] = [];
  const arrived: string[][] = [];
  while (packets.length < MOST_PACKETS) {
    const next = receiveFd(ours, { describe: true });
    if (next.state === 'waiting' || next.state === 'ended') break;
    // A socket pair's credentials are those of the process that created it, so they would name this worker.
    if (next.packet) packets.push({ ...next.packet, senderPid: pid, to: 0 });
    if (next.state === 'accepted') arrived.push([String(next.srcRank), String(next.baseIdx), inodeOf(next.fd)]);
  }
  const bad = packets.find(({ refused, flags }) => refused || flags.length);
  if (bad)
    return { ok: false, fault: 'refused', message: bad.refused ?? `recvmsg set ${bad.flags.join(' and ')}`, packets };
  return { ...unlessMocked(failure ?? compare(arrived, fds), mocked), packets };
}

function tryReceiving(request: BuildTestRequest, fds: number[]): Direction {
  const [ours, theirs] = socketPair();
  fds.forEach((fd, index) => sendFd(ours, SENDER_RANK, index, fd));
  close(ours);
  const { received = [], failure, mocked } = runPython(request, { ...TASK, direction: 'receive' }, [theirs]);
  return unlessMocked(failure ?? compare(received, fds), mocked);
}

// One test for each worker: its exit closes every fd.
const parent = connectToParent<BuildTestRequest, Reading<BuildTest>>();
for (const request of parent.requests()) {
  try {
    const fds = Array.from({ length: TASK.count }, () => createMemfd(pageSize));
    const { path } = request;
    parent.send(ok({ send: { ...trySending(request, fds), path }, receive: { ...tryReceiving(request, fds), path } }));
  } catch (error) {
    parent.send(unread(error instanceof Untestable ? 'unsupported' : 'failed', messageOf(error)));
  }
  break;
}
