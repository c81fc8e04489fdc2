#!/usr/bin/env bash
# Rescore the N best paths of each lattice, in place of steps/rnnlmrescore.sh.
#
# Usage: lmrescore_nbest.sh [options] <weight> <old-lang-dir> <model> <data-dir> \
#          <in-decode-dir> <out-decode-dir>
#
# <weight> is the new model's share against the old LM, or "tuned" for a system's own weights.
#
cmd=run.pl          # Or queue.pl or slurm.pl, with their options.
nj=0                # Jobs; 0 keeps the archives of the input as they are.
stage=0
N=300               # Paths to keep.
inv_acwt=           # What acoustic costs are divided by, to rank them. [10]
old_lm=             # The first pass's G.fst or ARPA file. [<old-lang-dir>/G.fst]
use_phi=false       # Back off exactly in G.fst, not by epsilon arcs.
keep_ali=true       # This and the next two are taken for Kaldi's sake, and change nothing.
rnnlm_ver=
test=false
skip_scoring=false
scoring_opts=
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 6 ] || usage
[ "$N" -gt 0 ] || die "--N must be 1 or more."
: "$keep_ali" "$rnnlm_ver" "$test"
exec "$recipes/lmrescore.sh" --cmd "$cmd" --nj "$nj" --stage "$stage" --N "$N" \
  --inv-acwt "$inv_acwt" --old-lm "$old_lm" --use-phi "$use_phi" --weight "${1/#tuned/}" \
  --skip-scoring "$skip_scoring" --scoring-opts "$scoring_opts" "${@:2}"
