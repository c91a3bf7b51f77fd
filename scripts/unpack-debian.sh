#!/bin/bash
# unpack-debian.sh DIR ARCH KEEP [-t SUITE] PACKAGE...
# Downloads Debian 12's PACKAGEs with all that they depend on, and unpacks into DIR those whose
# names match the regular expression KEEP. It does nothing if DIR exists.
#
# Nothing is installed. apt works on lists of its own, so this needs no root, changes no setting,
# and works on Ubuntu too.
set -euo pipefail
target=$(realpath -m "$1") arch=$2 keep=$3
shift 3
[ -d "$target" ] && exit 0

mkdir -p "$(dirname "$target")"
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache/archives/partial,no-parts,root}
: >"$work/nothing-installed"

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
for suite in bookworm bookworm-backports; do
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "${mirror:-https://deb.debian.org/debian} $suite main"
done >"$work/sources.list"

private_apt() {
  apt-get -qq --no-install-recommends -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
    -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/no-parts" \
    -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/nothing-installed" \
    -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "$@"
}

echo "Unpacking Debian packages into $target"
private_apt update
private_apt -y --download-only install "$@" >/dev/null
for package in "$work"/cache/archives/*.deb; do
  if [[ ${package##*/} =~ ^($keep) ]]; then dpkg-deb -x "$package" "$work/root"; fi
done
mv "$work/root" "$target"
