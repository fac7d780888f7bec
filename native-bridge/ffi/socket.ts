import { checked, prepared } from './libc';
import { C, MAX_SOCKET_PATH, STRUCTS } from './libc-abi';

const { sockaddr_un, pollfd, ucred } = STRUCTS;
const FLAGS = C.SOCK_CLOEXEC | C.SOCK_NONBLOCK;

const socket = checked<[number, number, 0]>('int socket(int, int, int)');
const socketpair = checked<[number, number, 0, Int32Array]>('int socketpair(int, int, int, void *)');
const bind = checked<[number, Buffer, number]>('int bind(int, void *, uint)');
const connect = checked<[number, Buffer, number]>('int connect(int, void *, uint)');
const listen = checked<[number, number]>('int listen(int, int)');
const accept4 = checked<[number, null, null, number]>('int accept4(int, void *, void *, int)');
const getsockopt = checked<[number, number, number, Buffer, Uint32Array]>(
  'int getsockopt(int, int, int, void *, void *)',
);
const nativePoll = checked<[Buffer, number, number]>('int poll(void *, ulong, int)');

export class SocketPathTooLong extends Error {
  constructor() {
    super('AF_UNIX path too long');
  }
}

/** Every socket here is AF_UNIX SOCK_SEQPACKET, non-blocking and close-on-exec. */
function open(path: string, attach: (fd: number, address: Buffer) => void): number {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH) throw new SocketPathTooLong();
  const address = Buffer.alloc(sockaddr_un.size);
  address.writeUInt16LE(C.AF_UNIX, sockaddr_un.sun_family);
  address.write(path, sockaddr_un.sun_path);
  return prepared(socket(C.AF_UNIX, C.SOCK_SEQPACKET | FLAGS, 0), (fd) => attach(fd, address));
}

export const listenAt = (path: string, backlog: number): number =>
  open(path, (fd, address) => {
    bind(fd, address, address.length);
    listen(fd, backlog);
  });

export const connectTo = (path: string): number => open(path, (fd, address) => connect(fd, address, address.length));

export const accept = (listener: number): number => accept4(listener, null, null, FLAGS);

export function socketPair(): [number, number] {
  const fds = new Int32Array(2);
  socketpair(C.AF_UNIX, C.SOCK_SEQPACKET | FLAGS, 0, fds);
  return [...fds] as [number, number];
}

/** The pid that the kernel recorded for the other end, which no header can forge. */
export function peerPid(fd: number): number {
  const credentials = Buffer.alloc(ucred.size);
  getsockopt(fd, C.SOL_SOCKET, C.SO_PEERCRED, credentials, Uint32Array.of(ucred.size));
  return credentials.readInt32LE(ucred.pid);
}

/** Waits until some of the sockets can be read or written, or have failed. Returns those. */
export function poll(readers: number[], writers: number[], timeoutMs: number): number[] {
  const fds = [...readers, ...writers];
  const table = Buffer.alloc(fds.length * pollfd.size);
  fds.forEach((fd, index) => {
    table.writeInt32LE(fd, index * pollfd.size + pollfd.fd);
    table.writeInt16LE(index < readers.length ? C.POLLIN : C.POLLOUT, index * pollfd.size + pollfd.events);
  });
  nativePoll(table, fds.length, timeoutMs);
  return fds.filter((_, index) => table.readInt16LE(index * pollfd.size + pollfd.revents) !== 0);
}
