#!/usr/bin/env bash
# usage: make_example.sh OUT
# Makes the shipped example anew. See simulate_decode.py for what it needs.
set -euo pipefail

here=$(dirname "$0")
out=${1:?usage: make_example.sh OUT}

"$here/write_sentences.py" "$out"
for set in dev test; do
  "$here/simulate_decode.py" "$out" $set --snr 10 20
  gzip -9nf "$out/$set"/nbest/{words_text,ac_cost,lm_cost}
  rm -r "$out/$set/decode"
done
rm "$out"/{words.txt,first_pass.arpa}
"$here/decode_train.sh" "$out"
