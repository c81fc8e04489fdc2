#!/usr/bin/env bash
# Find each utterance's domain, and rescore its lattice with that domain's model, a job for each.
#
# Usage: route.sh [options] <old-lang-dir> <domains-dir> <data-dir> <in-decode-dir> <out-decode-dir>
#
# <domains-dir> is from train_domains.sh. What fits no domain gets the general model. The domains
# that were found are left in <out-decode-dir>/utt2domain.
#
cmd=run.pl          # Or queue.pl or slurm.pl, with their options.
nj=0                # The most jobs at one time; 0 leaves that to the runner.
stage=0
weight=1.0          # The new models' share against the old LM.
old_lm=             # The first pass's G.fst or ARPA file. [<old-lang-dir>/G.fst]
N=300               # Paths for the router to read.
skip_scoring=false
scoring_opts=
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 5 ] || usage
lang=$1 models=$2 data=$3 in=$4
prepare_rescoring "$lang" "$data" "$in" "$5"
require "$models"/{router,domains,general}
find_old_lm "$lang"
weight=${weight:-1}
[ "$nj" -le 0 ] || cmd+=" --max-jobs-run $nj"
claim "$5" rescore_domain "$5"/lat.[0-9]*
claim "$5" split "$5/utt2domain"
begin "$5"

predict() {
  rescore route predict "$models/router" "$in/lat.$job.gz" --from lists --n "$N" \
    "${flags[@]}" >"$dir/jobs/$job.part"
  mv "$dir/jobs/$job.part" "$dir/routes.$job"
}
run_stage 1 predict "$jobs" "$dir/routes.JOB" "$models/router" "$in"/lat.*.gz "${flags[@]}"

split() {
  for j in $(seq "$jobs"); do
    sed 's/ [^ ]*$//' "$dir/routes.$j"
  done >"$dir/utt2domain"
  rescore stage split-lattices "$in" "$dir/split" "$lang/words.txt" --by "$dir/utt2domain" --jobs 1
}
run_stage 2 split 1 "$dir/split/num_jobs" "$dir/jobs/predict.sh"
domains=$(count_jobs "$dir/split")

rescore_domain() {
  local file=$models/general place
  if place=$(grep -nxF -e "$(sed -n "${job}p" "$dir/split/labels")" "$models/domains"); then
    file=$models/${place%%:*}/model
  fi
  weigh_model "$file" "$weight" "$dir/split/system.$job"
  rescore lattice "$dir/split/system.$job" {"$dir/split","$dir"}/"lat.$job.gz" \
    --old-lm "$old_lm" "${flags[@]}"
  rm -r "$dir/split/system.$job"
}
outdate_decode
run_stage 3 rescore_domain "$domains" "$dir/lat.JOB.gz" \
  "$dir/jobs/split.sh" "$models"/{general,domains,*/model} "$old_lm"

finish_decode "$domains" "$data" "$lang"
