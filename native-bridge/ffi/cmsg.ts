import { C, cmsgLen, cmsgSpace, STRUCTS } from './libc-abi';

const { cmsghdr } = STRUCTS;
const FD_BYTES = 4;

/** Writes one SCM_RIGHTS message, and returns the bytes it takes. No fds take none. */
export function encodeRights(control: DataView, fds: readonly number[]): number {
  if (fds.length === 0) return 0;
  control.setUint32(cmsghdr.cmsg_len, cmsgLen(fds.length * FD_BYTES), true);
  control.setUint32(cmsghdr.cmsg_len + 4, 0, true);
  control.setInt32(cmsghdr.cmsg_level, C.SOL_SOCKET, true);
  control.setInt32(cmsghdr.cmsg_type, C.SCM_RIGHTS, true);
  fds.forEach((fd, index) => control.setInt32(cmsghdr.size + index * FD_BYTES, fd, true));
  return cmsgSpace(fds.length * FD_BYTES);
}

/** The fds in the first `length` bytes of a control buffer, and the bytes that other kinds of message took. */
export function decodeRights(control: DataView, length: number): { fds: number[]; otherBytes: number } {
  const fds: number[] = [];
  let otherBytes = 0;
  for (let start = 0; start + cmsghdr.size <= length;) {
    const end = Math.min(length, start + control.getUint32(start + cmsghdr.cmsg_len, true));
    const data = start + cmsghdr.size;
    if (end < data) break;
    const space = cmsgSpace(end - data);
    const isRights =
      control.getInt32(start + cmsghdr.cmsg_level, true) === C.SOL_SOCKET &&
      control.getInt32(start + cmsghdr.cmsg_type, true) === C.SCM_RIGHTS;
    if (isRights) for (let at = data; at + FD_BYTES <= end; at += FD_BYTES) fds.push(control.getInt32(at, true));
    else otherBytes += space;
    start += space;
  }
  return { fds, otherBytes };
}
