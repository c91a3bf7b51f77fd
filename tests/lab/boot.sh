#!/bin/bash
# boot.sh ROOT PORT DISK PROGRAMS MESA_CACHE [SHARED...]
# The first process of a virtual phone. phone.py has laid out ROOT, and starts this in new mount
# and PID namespaces inside the lab's network namespace. The phone ends when stdin closes.
set -euo pipefail
root=$1 port=$2 disk=$3 programs=$4 mesa_cache=$5
shift 5

# This adbd asks for no key and listens on every interface: there must be none but the loopback,
# in a network namespace that the lab made.
if [ $$ != 1 ] || [ "$(readlink /proc/self/ns/net)" != "${LAB_NETWORK:-}" ] ||
  [ "$(ip -o link show up | wc -l)" != 1 ]; then
  echo "boot.sh runs only inside the lab" >&2
  exit 1
fi

bind() {
  if [ -d "$1" ]; then mkdir -p "$root$2"; else install -D /dev/null "$root$2"; fi
  mount --bind "$1" "$root$2"
}
bind_read_only() {
  bind "$1" "$2"
  mount -o remount,bind,ro "$root$2"
}

bind_read_only /usr /usr
bind_read_only "$programs" /opt
for path in "$@"; do bind_read_only "$path" "$path"; done
bind "$mesa_cache" /data/mesa
for node in null zero urandom; do bind /dev/$node /dev/$node; done
mount -t proc proc "$root/proc"
[ -z "$disk" ] || mount -t tmpfs -o "size=$disk" tmpfs "$root/data/local/tmp"

libraries=/opt/usr/lib/x86_64-linux-gnu
env -i ADBD_PORT="$port" PATH=/system/bin MESA_SHADER_CACHE_DIR=/data/mesa \
  LD_LIBRARY_PATH=/system/lib64:$libraries/android:$libraries \
  /usr/bin/unshare --map-user=2000 --map-group=2000 --root="$root" --wd=/ \
  /system/xbin/no_vsock /opt/usr/lib/android-sdk/platform-tools/adbd &
read -r _ || true
