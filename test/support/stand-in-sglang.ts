// A small stand-in for sglang, and venvs to put it in. It needs no test runner, so Playwright can use it too.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeTree } from './file-tree';

const ask = (code) => execFileSync('python3', ['-c', code], { encoding: 'utf8' }).trim();
export const REAL_PYTHON = ask('import os, sys; print(os.path.realpath(sys.executable))');
export const PYTHON_VERSION = ask('import sys; print("%d.%d" % sys.version_info[:2])');

export const MODULE = 'sglang/srt/utils/cuda_vmm_utils.py';

/** Speaks the wire format. Importing it would fail, as it would without a GPU stack. */
export const STOCK_CODE = `"""A stand-in."""
import array
import socket
import struct
from typing import Optional

import torch

LAYOUT = struct.Struct("<QQQ")
UNRELATED = torch.zeros(1)


def _send_fd(link: socket.socket, fd: int, owner: int, slot: "torch.Size") -> None:
    """Sends one."""
    rights = array.array("i", [fd])
    link.sendmsg([LAYOUT.pack(owner, slot, 1)], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)])


def _recv_fd(link) -> Optional[torch.Tensor]:
    body, extras, _, _ = link.recvmsg(LAYOUT.size, socket.CMSG_SPACE(4))
    if body == b"":
        return None
    owner, slot, promised = LAYOUT.unpack(body)
    came = [fd for _, _, raw in extras for fd in array.array("i", raw)]
    if (promised, len(came)) != (1, 1):
        raise RuntimeError(f"expected one fd, got header={promised}, ancillary={len(came)}")
    return owner, slot, came[0]


def unrelated():
    return UNRELATED
`;

/** The stock code with replacements, each of which must apply. */
export const edited = (...replacements) =>
  replacements.reduce((code, [from, to]) => {
    if (!code.includes(from)) throw new Error(`the code has no ${from}`);
    return code.replaceAll(from, () => to);
  }, STOCK_CODE);

export const packageFiles = (code = STOCK_CODE, module = MODULE) => ({
  'sglang/__init__.py': 'raise SystemExit("the package was imported")\n',
  [module]: code,
});

/** Installs as pip would, with METADATA and RECORD. */
export function install(site, { version = '0.5.9', files = packageFiles() } = {}) {
  const record = Object.entries(files).map(
    ([path, text]) => `${path},sha256=${createHash('sha256').update(text).digest('base64url')},${text.length}\r\n`,
  );
  const info = `sglang-${version}.dist-info`;
  writeTree(site, {
    ...files,
    [`${info}/METADATA`]: `Metadata-Version: 2.4\nName: sglang\nVersion: ${version}\n`,
    [`${info}/RECORD`]: `${record.join('')}${info}/RECORD,,\r\n`,
  });
}

/** A working venv, whose interpreter is a link to the real one. */
export function emptyVenvAt(folder, { base = REAL_PYTHON, system = false } = {}) {
  const site = join(folder, `lib/python${PYTHON_VERSION}/site-packages`);
  mkdirSync(site, { recursive: true });
  mkdirSync(join(folder, 'bin'));
  symlinkSync('lib', join(folder, 'lib64'));
  symlinkSync(base, join(folder, 'bin/python'));
  writeTree(folder, { 'pyvenv.cfg': `home = ${dirname(base)}\ninclude-system-site-packages = ${system}\n` });
  return { folder, site, python: join(folder, 'bin/python') };
}

export function venvAt(folder, code = STOCK_CODE, version = '0.5.9') {
  const venv = emptyVenvAt(folder);
  install(venv.site, { version, files: packageFiles(code) });
  return venv;
}
