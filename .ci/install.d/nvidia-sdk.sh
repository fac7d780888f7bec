#!/usr/bin/env bash
# NVIDIA's headers, stub libraries and Python bindings, and gpustat, from conda-forge: the independent judges of the
# bindings and the emulator.
set -euo pipefail
umask 022 # An ordinary user runs the tests too.
prefix="${IPCSCOPE_TOOLS:-$HOME/.cache/ipcscope-tools}/nvidia-sdk"
cmp -s "$0" "$prefix/installed" && exit 0

if ! type micromamba &>/dev/null; then
  echo "$0: micromamba is not on the PATH, and is needed to install NVIDIA's headers from conda-forge" >&2
  exit 1
fi

rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
  'cuda-version=13' 'cuda-bindings=13' cuda-cudart-dev cuda-driver-dev cuda-nvml-dev nvidia-ml-py gpustat
"$prefix/bin/python" -c 'import cuda.bindings.driver, gpustat, pynvml'
cp "$0" "$prefix/installed"
