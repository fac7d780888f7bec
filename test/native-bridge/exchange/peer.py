"""A peer written from the wire format alone, with Python's own socket module.

peer.py send PATH SPEC...   one packet for each SPEC, "src,idx,claimed,attached"; each fd holds "src,idx"
peer.py receive PATH        a JSON line for each packet, until end of file
"""
import json
import os
import socket
import struct
import sys

mode, path, *specs = sys.argv[1:]
peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
peer.connect(path)

if mode == "send":
    for spec in specs:
        src, idx, claimed, attached = map(int, spec.split(","))
        fd = os.memfd_create("peer")
        os.write(fd, f"{src},{idx}".encode())
        socket.send_fds(peer, [struct.pack("<QQQ", src, idx, claimed)], [fd] * attached)
else:
    while (packet := socket.recv_fds(peer, 100, 10))[0]:
        data, fds, flags, _ = packet
        contents = [os.pread(fd, 5, 0).decode() for fd in fds]
        print(json.dumps({"header": struct.unpack("<QQQ", data), "contents": contents, "flags": flags}))
