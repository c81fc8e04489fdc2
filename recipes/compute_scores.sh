#!/usr/bin/env bash
# The scorer for Kaldi's own N-best scripts, in place of utils/rnnlm_compute_scores.sh.
#
# Usage: compute_scores.sh <model> <temp-dir> <words_text> <out>
#
# Writes "key cost" for each row, in the rows' order.
#
rnnlm_ver=          # This and the next are taken for Kaldi's sake, and change nothing.
ensure_normalized_probs=false
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 4 ] || usage
: "$rnnlm_ver" "$ensure_normalized_probs"
model=$(find_model "$1")
exec rescore score --jobs 1 "${model%/system.safetensors}" "$3" "$4"
