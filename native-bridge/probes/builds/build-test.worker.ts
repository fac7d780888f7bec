// Sets an environment's send code against our receiver, then our sender against its receive code. The packets are few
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

const COUNT = 3;
const MOST_PACKETS = 16;
/** Unlike 0 it shows a wrong byte order, and unlike any index or count it shows fields that have changed places. */
const SENDER_RANK = 5;

const inodeOf = (fd: number) => String(fstatSync(fd, { bigint: true }).ino);

/** Sets the rank, index and inode of what arrived against what went in. */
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

/** A mock's answers can make sound code raise, or send other numbers. */
function unlessMocked(outcome: Direction, mocked: string[] = []): Direction {
  if (outcome.ok || !mocked.length) return outcome;
  throw new Untestable(`its code failed with a mock in place of ${mocked.join(' and ')} (${outcome.message})`);
}

function trySending(request: BuildTestRequest, fds: number[]): BuildTest['send'] {
  const [ours, theirs] = socketPair();
  const { pid, failure, mocked } = runPython(request, { direction: 'send', rank: SENDER_RANK, count: COUNT }, [
    theirs,
    ...fds,
  ]);
  const packets: Packet[] = [];
  const arrived: string[][] = [];
  while (packets.length < MOST_PACKETS) {
    const next = receiveFd(ours, { describe: true });
    if (next.state === 'waiting' || next.state === 'ended') break;
    // A socket pair's credentials are those of its maker, so they would name this worker.
    if (next.packet) packets.push({ ...next.packet, senderPid: pid, to: 0 });
    if (next.state === 'accepted') arrived.push([String(next.srcRank), String(next.baseIdx), inodeOf(next.fd)]);
  }
  const bad = packets.find(({ refused, flags }) => refused || flags.length);
  if (bad)
    return { ok: false, fault: 'refused', message: bad.refused ?? `recvmsg set ${bad.flags.join(' and ')}`, packets };
  return { ...unlessMocked(failure ? { ok: false, ...failure } : compare(arrived, fds), mocked), packets };
}

function tryReceiving(request: BuildTestRequest, fds: number[]): Direction {
  const [ours, theirs] = socketPair();
  fds.forEach((fd, index) => sendFd(ours, SENDER_RANK, index, fd));
  close(ours);
  const { received, failure, mocked } = runPython(request, { direction: 'receive', rank: SENDER_RANK, count: COUNT }, [
    theirs,
  ]);
  return unlessMocked(failure ? { ok: false, ...failure } : compare(received, fds), mocked);
}

// One test for each worker: its exit closes every fd.
const parent = connectToParent<BuildTestRequest, Reading<BuildTest>>();
for (const request of parent.requests()) {
  try {
    const fds = Array.from({ length: COUNT }, () => createMemfd(pageSize));
    const { path } = request;
    parent.send(ok({ send: { ...trySending(request, fds), path }, receive: { ...tryReceiving(request, fds), path } }));
  } catch (error) {
    parent.send(unread(error instanceof Untestable ? 'unsupported' : 'failed', messageOf(error)));
  }
  break;
}
