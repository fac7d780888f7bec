#!/usr/bin/env bash
# NVIDIA's headers and Python bindings, and gpustat, from conda-forge: the independent judges of the bindings and the emulator.
set -euo pipefail
prefix="${IPCSCOPE_TOOLS:-$HOME/.cache/ipcscope-tools}/nvidia-sdk"
[ -e "$prefix/installed" ] && exit 0

rm -rf "$prefix"
micromamba create --yes --prefix "$prefix" --channel conda-forge \
  'cuda-bindings>=13' cuda-cudart-dev cuda-nvml-dev nvidia-ml-py gpustat
touch "$prefix/installed"
