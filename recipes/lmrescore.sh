#!/usr/bin/env bash
# Rescore the lattices of a decode directory, in place of steps/lmrescore_const_arpa.sh.
#
# Usage: lmrescore.sh [options] <old-lang-dir> <model> <data-dir> <in-decode-dir> <out-decode-dir>
#
# <model> is a tuned system, which brings its own weights, or a model or ARPA file, which replaces
# the old LM.
#
cmd=run.pl          # Or queue.pl or slurm.pl, with their options.
nj=0                # Jobs; 0 keeps the archives of the input as they are.
stage=0
weight=             # The new model's share against the old LM. [a model: 1; a system: as tuned]
old_lm=             # The first pass's G.fst or ARPA file. [<old-lang-dir>/G.fst]
use_phi=false       # Back off exactly in G.fst, not by epsilon arcs.
N=0                 # Rescore only this many paths; 0 takes the whole lattice.
inv_acwt=           # What acoustic costs are divided by, to rank those paths. [10]
skip_scoring=false
scoring_opts=
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 5 ] || usage
lang=$1 data=$3 in=$4
system=$(find_model "$2")
prepare_rescoring "$lang" "$data" "$in" "$5"
[ "$N" = 0 ] || flags+=(--nbest --n "$N")
[ -z "$inv_acwt" ] || flags+=(--lmwt "$inv_acwt")
[[ $system == */system.safetensors ]] || weight=${weight:-1}
if [ -n "$weight$old_lm" ]; then
  find_old_lm "$lang"
  flags+=(--old-lm "$old_lm")
  [ "$use_phi" = false ] || flags+=(--backoff exact)
fi
claim "$5" rescore_lattices "$5"/lat.[0-9]*
[ -z "$weight" ] || claim "$5" weigh "$5/system/system.safetensors"
begin "$5"

if [ "$nj" -gt 0 ] && [ "$nj" != "$jobs" ]; then
  whole=$in in=$dir/split
  split() { rescore stage split-lattices "$whole" "$in" "$lang/words.txt" --nj "$nj" --jobs 1; }
  run_stage 1 split 1 "$in/num_jobs" "$whole"/{num_jobs,lat.*.gz}
  jobs=$(count_jobs "$in")
fi

if [ -n "$weight" ]; then
  model=${system%/system.safetensors} inputs=$system system=$dir/system/system.safetensors
  weigh() { weigh_model "$model" "$weight" "$dir/system"; }
  run_stage 2 weigh 1 "$system" "$inputs"
fi

rescore_lattices() { rescore lattice "$system" "$in/lat.$job.gz" "$dir/lat.$job.gz" "${flags[@]}"; }
outdate_decode
run_stage 3 rescore_lattices "$jobs" "$dir/lat.JOB.gz" "$system" "$in"/lat.*.gz "${flags[@]}"

finish_decode "$jobs" "$data" "$lang"
