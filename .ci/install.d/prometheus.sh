#!/usr/bin/env bash
# Debian's prometheus and promtool, unpacked and not installed: installing would also start a server.
set -euo pipefail
prefix="${IPCSCOPE_TOOLS:-$HOME/.cache/ipcscope-tools}/prometheus"
if type prometheus promtool &>/dev/null || [ -e "$prefix/installed" ]; then exit 0; fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache} "$prefix"
cd "$work"

apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$work/cache" -o Dir::State::Lists="$work/lists")
"${apt[@]}" update
"${apt[@]}" download prometheus
# Some releases package promtool apart.
"${apt[@]}" download promtool 2>/dev/null || true
for package in *.deb; do dpkg -x "$package" "$prefix"; done
"$prefix/usr/bin/promtool" --version >/dev/null
touch "$prefix/installed"
