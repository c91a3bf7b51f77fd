#!/bin/bash
# Unpacks Debian 12's arm64 lavapipe, Vulkan loader and glibc into DIR, for the test that runs the
# arm64 runners under qemu. Nothing is installed, and apt works on lists of its own.
set -euo pipefail
target=$(realpath -m "${1:?usage: fetch_arm64.sh DIR}")
[ -d "$target" ] && exit 0

mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache/archives/partial,no-parts,root}
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
  "${mirror:-https://deb.debian.org/debian} bookworm main" >"$work/sources.list"
: >"$work/nothing-installed"

arm64_apt() {
  apt-get -qq --no-install-recommends -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
    -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/no-parts" \
    -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/nothing-installed" \
    -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "$@"
}

echo "Unpacking arm64 lavapipe into $target"
arm64_apt update
arm64_apt -y --download-only install mesa-vulkan-drivers
for package in "$work"/cache/archives/{lib,mesa,zlib}*.deb; do
  dpkg-deb -x "$package" "$work/root"
done
mv "$work/root" "$target"
