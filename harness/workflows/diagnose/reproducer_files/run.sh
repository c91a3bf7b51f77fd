#!/bin/sh
# Shows the fault on the attached phone, with adb alone. Arguments go to adb: ./run.sh -s SERIAL
# Exit status: 0 the result is right, 1 it is wrong, 3 it could not be run.
cd "$(dirname "$0")" || exit 3
there=/data/local/tmp/vkbench-reproducer-$$
said=$(
  adb "$@" shell mkdir -p -m 700 $there &&
    adb "$@" push check.sh runner request.bin weights.bin allowed.txt $there >/dev/null &&
    adb "$@" shell sh $there/check.sh
)
adb "$@" shell rm -rf $there 2>/dev/null
printf '%s\n' "$said"
# Not adb's status, which old clients lose.
case $said in
*"PASS: "*) exit 0 ;;
*"FAIL: "*) exit 1 ;;
*) exit 3 ;;
esac
