#!/bin/bash
# Unpacks the virtual phone's programs (adbd, toybox, mksh and their libraries) into .tools/lab.
#
# They are never installed: Debian's adbd package would start a service that gives anyone on the
# network a shell. apt runs here on lists of its own, so it needs no root and changes no setting.
set -euo pipefail
cd "$(dirname "$0")/.."
lab=$PWD/.tools/lab
[ -d "$lab" ] && exit 0

mkdir -p .tools
work=$(mktemp -d "$PWD/.tools/unpacking.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache/archives/partial,no-parts,root}

# Debian 12's builds are used on every system, Ubuntu included: they need only glibc 2.34.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
for suite in bookworm bookworm-backports; do
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "${mirror:-https://deb.debian.org/debian} $suite main"
done >"$work/sources.list"
: >"$work/nothing-installed"

private_apt() {
  apt-get -qq --no-install-recommends \
    -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/no-parts" \
    -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/nothing-installed" \
    -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "$@"
}

echo "Unpacking the virtual phone's programs into .tools/lab"
private_apt update
private_apt -y --download-only -t bookworm-backports install adbd
(cd "$work/cache/archives" && private_apt download toybox mksh)
for package in "$work"/cache/archives/*.deb; do
  case ${package##*/} in
  adbd_* | android-lib* | libprotobuf* | toybox_* | mksh_*) dpkg-deb -x "$package" "$work/root" ;;
  esac
done
mv "$work/root" "$lab"
