#!/bin/bash
# Unpacks the virtual phone's programs into .tools/lab. Never install Debian's adbd package: it
# starts a service that gives anyone on the network a shell.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/unpack-debian.sh .tools/lab amd64 'adbd_|android-lib|libprotobuf|toybox_|mksh_' \
  -t bookworm-backports adbd toybox mksh
