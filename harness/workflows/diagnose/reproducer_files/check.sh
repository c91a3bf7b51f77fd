#!/bin/sh
# Replays request.bin through the runner, on the device, and checks each distinct result.
# Exit status: 0 the result is right, 1 it is wrong, 3 it could not be run.
cd "$(dirname "$0")" || exit 3
give_up() { echo "ERROR: $*"; exit 3; }
numbers() { od -An -v -t "$1" -j "$2" -N "$3" reply.bin; }

# A reply is a magic, a kind (0 done, 2 progress) and a 64-bit size, then that many bytes.
next_reply() {
  while :; do
    set -- $(numbers d4 $next 16 2>/dev/null)
    [ $# = 4 ] || give_up "the runner stopped early"
    body=$((next + 16))
    next=$((body + $3))
    [ "$2" = 0 ] && return
    [ "$2" = 2 ] || give_up "$(tail -c +$((body + 1)) reply.bin | head -c "$3")"
  done
}

# Floats are compared by their bits, which sort as they do once the sign is dealt with.
count_wrong() {
  wrong=0
  while read -r bits low high index expected; do
    order=$bits
    [ "$magnitude" != 0 ] && [ "$bits" -lt 0 ] && order=$((-(bits & magnitude)))
    [ "$order" -ge "$low" ] && [ "$order" -le "$high" ] && continue
    wrong=$((wrong + 1))
    [ $wrong -le 3 ] || continue
    echo "  value $index should be $expected, but has the bits" \
      $(numbers "x$size" $((body + start + size * (index - first))) "$size")
  done
}

read -r loads set_size offset first count kind size magnitude <allowed.txt || give_up "allowed.txt is missing"
chmod +x runner
load=0
while [ $((load += 1)) -le "$loads" ]; do
  ./runner <request.bin >reply.bin
  next=0
  next_reply # to the load
  next_reply # to the runs: their number, that of distinct results, the times, the results
  set -- $(numbers d4 $body 8)
  runs=$1 sets=$2 start=$((8 + 16 * $1 + offset))
  while [ $((sets -= 1)) -ge 0 ]; do
    for bits in $(numbers "$kind$size" $((body + start)) $((size * count))); do echo "$bits"; done >bits.txt
    sed 1d allowed.txt | paste bits.txt - >pairs.txt
    [ $(($(wc -l <bits.txt))) = "$count" ] || give_up "the result is cut short"
    count_wrong <pairs.txt
    rm bits.txt pairs.txt
    [ $wrong = 0 ] || { echo "FAIL: $wrong of the $count values checked are wrong"; exit 1; }
    start=$((start + set_size))
  done
done
echo "PASS: the $count values checked are right in $((loads * runs)) runs"
