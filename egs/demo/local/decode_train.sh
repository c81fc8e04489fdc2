#!/usr/bin/env bash
# usage: decode_train.sh CORPUS
# Makes 20-best lists for CORPUS/train. Each quarter is decoded with a trigram of the other three,
# since a first pass that has seen a sentence gets it right, and a real recogniser has not.
set -euo pipefail

corpus=${1:?usage: decode_train.sh CORPUS}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for fold in 0 1 2 3; do
  mkdir -p "$work/$fold"/{train,held}
  cp "$corpus/classes.txt" "$work/$fold"
  awk "NR % 4 != $fold" "$corpus/train/text" > "$work/$fold/train/text"
  awk "NR % 4 == $fold" "$corpus/train/text" > "$work/$fold/held/text"
  "$(dirname "$0")/simulate_decode.py" "$work/$fold" held --snr 10 20 --depth 20
done

mkdir -p "$corpus/train/nbest"
for table in words_text ac_cost lm_cost; do
  LC_ALL=C sort -V -k1,1 "$work"/*/held/nbest/$table | gzip -9n > "$corpus/train/nbest/$table.gz"
done
