"""The benchmarks' Python peer, in sglang's manner: struct and socket for a packet, and a thread that receives.

exchange.py one-fd COUNT                       prints the microseconds that passing one fd takes
exchange.py exchange START RANKS HANDLES SIZE  prints the transfers verified; START is spawn or fork
"""
import array
import mmap
import multiprocessing
import os
import socket
import struct
import sys
import tempfile
import threading
import time

HEADER = struct.Struct("<QQQ")
SLOT = struct.Struct("<QQ")


def put(link, rank, index, fd):
    link.sendmsg([HEADER.pack(rank, index, 1)], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [fd]))])


def take(link):
    data, control, _, _ = link.recvmsg(HEADER.size, socket.CMSG_SPACE(4))
    if not data:
        return None
    rank, index, count = HEADER.unpack(data)
    fds = array.array("i", control[0][2])
    assert count == len(fds) == 1
    return rank, index, fds[0]


def one_fd(count):
    near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    fd = os.memfd_create("bench")
    start = time.perf_counter()
    for index in range(count):
        put(near, 0, index, fd)
        os.close(take(far)[2])
    print((time.perf_counter() - start) / count * 1e6)


def run_rank(rank, ranks, handles, size, folder, barrier, verified):
    peers = [peer % ranks for peer in range(rank + 1, rank + ranks)]
    slots = size - ranks * SLOT.size
    pattern = lambda owner, index: SLOT.pack(owner + 1, index) * (slots // SLOT.size)
    own = [os.memfd_create("bench") for _ in range(handles)]
    for index, fd in enumerate(own):
        os.ftruncate(fd, size)
        os.pwrite(fd, pattern(rank, index), 0)

    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(f"{folder}/{rank}")
    listener.listen(ranks)
    received = []

    def receive():
        for _ in peers:
            with listener.accept()[0] as link:
                received.extend(iter(lambda: take(link), None))

    receiver = threading.Thread(target=receive)
    receiver.start()
    barrier.wait()
    for peer in peers:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
            link.connect(f"{folder}/{peer}")
            for index, fd in enumerate(own):
                put(link, rank, index, fd)
    receiver.join()

    for owner, index, fd in received:
        with mmap.mmap(fd, size) as mapping:
            assert mapping[:slots] == pattern(owner, index)
            SLOT.pack_into(mapping, slots + rank * SLOT.size, rank + 1, index)
        os.close(fd)
    barrier.wait()
    answered = 0
    for index, fd in enumerate(own):
        answers = os.pread(fd, size - slots, slots)
        answered += sum(SLOT.unpack_from(answers, peer * SLOT.size) == (peer + 1, index) for peer in peers)
        os.close(fd)
    verified[rank] = answered


def exchange(start, ranks, handles, size):
    context = multiprocessing.get_context(start)
    barrier, verified = context.Barrier(ranks, timeout=60), context.RawArray("l", ranks)
    with tempfile.TemporaryDirectory() as folder:
        shared = (ranks, handles, size, folder, barrier, verified)
        processes = [context.Process(target=run_rank, args=(rank, *shared)) for rank in range(ranks)]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    print(sum(verified))


if __name__ == "__main__":
    if sys.argv[1] == "one-fd":
        one_fd(int(sys.argv[2]))
    else:
        exchange(sys.argv[2], *map(int, sys.argv[3:]))
