#!/usr/bin/env bash
# NVIDIA's real driver libraries and nvitop, unpacked from Debian's packages. Nothing is installed, and apt works on
# a private list of sources, so the machine stays as it was.
set -euo pipefail
umask 022 # An ordinary user runs the tests too.
prefix="${IPCSCOPE_TOOLS:-$HOME/.cache/ipcscope-tools}/nvidia-debian"
cmp -s "$0" "$prefix/installed" && exit 0

mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p) || {
  echo "$0: apt knows of no Debian mirror, so this must run on Debian" >&2
  exit 1
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$prefix"
mkdir -p "$work"/{lists/partial,cache,parts} "$prefix"

# Debian 12 has driver 535, which is old enough to lack some of what we bind. nvitop came with Debian 13, and is
# pure Python.
keyring='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
printf 'deb %s %s %s\n' "$keyring" "$mirror" 'bookworm non-free' "$keyring" "$mirror" 'trixie contrib' >"$work/sources.list"

apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3
  -o Dir::Cache="$work/cache" -o Dir::State::Lists="$work/lists" -o Dir::State::Status=/dev/null
  -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/parts")
"${apt[@]}" update --error-on=any
(cd "$work" && "${apt[@]}" download libcuda1 libnvidia-ml1 nvitop)
for package in "$work"/*.deb; do dpkg -x "$package" "$prefix"; done
# The path of the libraries differs by architecture.
ln -sr "$prefix"/usr/lib/*/nvidia/current "$prefix/lib"
[ -e "$prefix/lib/libcuda.so.1" ]
cp "$0" "$prefix/installed"
