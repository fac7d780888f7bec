#!/usr/bin/env bash
# NVIDIA's real driver libraries and nvitop, unpacked from Debian's packages. Nothing is installed, and apt works on
# a private copy of the machine's sources, so the machine stays as it was.
set -euo pipefail
prefix="${IPCSCOPE_TOOLS:-$HOME/.cache/ipcscope-tools}/nvidia-debian"
[ -e "$prefix/installed" ] && exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache,parts} "$prefix"
cd "$work"

mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# nvitop is newer than Debian 12. It is pure Python, so a later release's package runs anywhere.
nvitop_release=trixie
printf 'deb %s %s non-free\ndeb %s %s contrib\n' "$mirror" "$release" "$mirror" "$nvitop_release" > sources.list

apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$work/cache" -o Dir::State::Lists="$work/lists"
  -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/parts")
"${apt[@]}" update
"${apt[@]}" download libcuda1 libnvidia-ml1 nvitop
for package in *.deb; do dpkg -x "$package" "$prefix"; done
touch "$prefix/installed"
