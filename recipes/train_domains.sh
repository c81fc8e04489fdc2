#!/usr/bin/env bash
# Train a router, and in a job for each domain a model that is interpolated with the general one.
#
# Usage: train_domains.sh [options] <train-data-dir> <dev-data-dir> <general-model> <dir>
#
# Both data directories need utt2domain. <dir> is for route.sh.
#
cmd=run.pl          # Or queue.pl or slurm.pl, with their options.
nj=0                # The most jobs at one time; 0 leaves that to the runner.
stage=0
router_opts=        # For rescore route train.
train_opts=         # For rescore train, in each domain.
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 4 ] || usage
train=$1 dev=$2
require "$train" "$dev"
general=$(find_model "$3")
[ ! -f "$3/model" ] || general=$3/model
read -ra router_flags <<<"--jobs 1 $router_opts"
read -ra flags <<<"--jobs 1 $train_opts"
[ "$nj" -le 0 ] || cmd+=" --max-jobs-run $nj"
claim "$4" train_router "$4/router"
claim "$4" split "$4"/{domains,general} "$4"/[0-9]*/{train,dev}/text
claim "$4" train_domain "$4"/[0-9]*/{own,model}
begin "$4"
tables=({"$train","$dev"}/{text,utt2domain}{,.gz})

train_router() { rescore route train "$train" "$dev" "$dir/router" "${router_flags[@]}"; }
run_stage 1 train_router 1 "$dir/router" "${tables[@]}" "$dev"/nbest/*

split() {
  rescore mix "$dir/general" --lm "${general%/system.safetensors}" --jobs 1
  rescore stage split-domains "$train" "$dev" "$dir"
}
run_stage 2 split 1 "$dir/domains" "${tables[@]}" "$general"

train_domain() {
  rescore train "$dir/$job/train" "$dir/$job/own" "${flags[@]}"
  rescore mix "$dir/$job/model" --lm "$dir/general" --lm "$dir/$job/own" --dev "$dir/$job/dev" --jobs 1
}
run_stage 3 train_domain "$(grep -c '' "$dir/domains")" "$dir/JOB/model" \
  "$dir/jobs/split.sh" "${flags[@]}"
