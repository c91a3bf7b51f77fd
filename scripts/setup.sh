#!/bin/bash
# setup.sh [--tests]: gets a Debian or Ubuntu machine ready to run vkbench, or to test it too.
# It installs only what is missing, and asks for root only then.
set -euo pipefail
cd "$(dirname "$0")/.."
tests=${1:-}
missing=()

fail() {
  echo "setup: $*" >&2
  exit 3
}

need_package() {
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
}

# need_program PACKAGE PROGRAM...: any one of the programs will do, wherever it came from.
need_program() {
  for program in "${@:2}"; do
    PATH=$PATH:/usr/sbin command -v "$program" >/dev/null && return
  done
  missing+=("$1")
}

find_python() {
  for python in python3 /usr/bin/python3 python3.13 python3.12 python3.11; do
    "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null &&
      echo "$python" && return
  done
  return 1
}

install_missing() {
  [ ${#missing[@]} = 0 ] && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}"
  # One unreachable third-party source fails the update, though ours may be fine.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    fail "could not install ${missing[*]}. They are in Debian 12, Ubuntu 24.04 and later."
}

command -v apt-get >/dev/null ||
  fail "this script is for Debian and Ubuntu. docs/phones.md has the steps for other systems."

[ -x .venv/bin/pip ] || find_python >/dev/null || missing+=(python3-venv)
need_program glslc glslc
need_program spirv-tools spirv-opt
need_package ca-certificates libvulkan1 mesa-vulkan-drivers vulkan-validationlayers
[ "$(uname -m)" = x86_64 ] || need_program adb adb # adbutils brings its own for x86_64

if [ "$tests" ]; then
  [ "$(uname -m)" = x86_64 ] || fail "the tests' virtual phone needs an x86_64 machine."
  need_program make make
  need_program git git
  need_program gcc cc
  need_program binutils readelf
  need_program iproute2 ip
  need_program qemu-user qemu-aarch64
  browser=chromium
  grep -qi ubuntu /etc/os-release && browser=chromium-browser
  need_program "$browser" chromium chromium-browser google-chrome
  need_package libc6-dev libvulkan-dev libbrotli1 debian-archive-keyring
fi
install_missing

if [ ! -x .venv/bin/pip ]; then
  python=$(find_python) || fail "vkbench needs Python 3.11 or later, with its venv module."
  "$python" -m venv .venv
fi
extra=checkout
[ "$tests" ] && extra=dev
if ! cmp -s pyproject.toml ".venv/installed-$extra.toml"; then
  echo "Installing vkbench and its Python packages into .venv. This takes a minute or two."
  install=(.venv/bin/pip install --quiet --disable-pip-version-check)
  # An isolated build would unpack a second copy of the 400 MB compiler, and not use it.
  "${install[@]}" hatchling editables
  "${install[@]}" --no-build-isolation --editable ".[$extra]"
  for installed in checkout "$extra"; do cp pyproject.toml ".venv/installed-$installed.toml"; done
fi

if [ "$tests" ]; then
  scripts/unpack-lab.sh
  scripts/unpack-debian.sh .tools/arm64 arm64 'lib|mesa|zlib' mesa-vulkan-drivers # for qemu
  scripts/install-torch.sh
fi
