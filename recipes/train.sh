#!/usr/bin/env bash
# Train a mixture of Model Ms, a job for each member, and fit a system with it.
#
# Usage: train.sh [options] <train-data-dir> <dev-data-dir> <dir>
#
# Writes <dir>/model. If the dev set has N-best lists, in nbest/ or as --dev-decode, <dir> also
# becomes a system.
#
cmd=run.pl                 # Or queue.pl or slurm.pl, with their options.
nj=0                       # The most jobs at one time; 0 leaves that to the runner.
stage=0
num_classes="30 60 120 240" # A member for each.
order=4
train_opts=                # For rescore train, such as "--predefined lists.txt".
dev_decode=                # A decode directory of the dev set,
words=                     # and the words.txt of its graph.
fit=true                   # Use rescore fit, which adds models and costs; false only tunes weights.
tune_opts=                 # For rescore fit or tune.
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 3 ] || usage
train=$1 dev=$2
require "$train" "$dev"
[[ $num_classes =~ ^[0-9]+([ ,]+[0-9]+)*$ ]] || die "--num-classes must be like \"50 100 200\"."
read -ra sizes <<<"${num_classes//,/ }"
read -ra flags <<<"--order $order --jobs 1 $train_opts"
lists=("$dev")
if [ -n "$dev_decode" ]; then
  [ -n "$words" ] || die "--dev-decode needs --words, the words.txt of its graph."
  require "$dev_decode" "$words"
  lists=("$dev_decode" --words "$words" --references "$dev")
  [ ! -f "$dev/utt2state" ] || lists+=(--utt2state "$dev/utt2state")
fi
[ "$nj" -le 0 ] || cmd+=" --max-jobs-run $nj"
claim "$3" train_member "$3"/members/[0-9]*
claim "$3" mix "$3/model"
claim "$3" tune "$3/system.safetensors"
begin "$3"

train_member() {
  rescore train "$train" "$dir/members/$job" --num "${sizes[job - 1]}" --seed "$job" "${flags[@]}"
}
run_stage 1 train_member "${#sizes[@]}" "$dir/members/JOB" \
  "$train" "$train"/{text,slots,utt2state}{,.gz} "${flags[@]}"

members=()
for ((i = 1; i <= ${#sizes[@]}; i++)); do
  members+=(--lm "$dir/members/$i")
done
mix() { rescore mix "$dir/model" "${members[@]}" --dev "$dev" --jobs 1; }
stale=("$dir"/{system.safetensors,dev.html})
run_stage 2 mix 1 "$dir/model" "${members[@]}" "$dev" "$dev"/text{,.gz}

if [[ -z $dev_decode && ! -d $dev/nbest ]]; then
  rm -f "$dir"/{system.safetensors,dev.html} # It would hide the new model.
  echo "$0: $dev has no N-best lists, so there is a model and no tuned system."
  exit
fi
tuner=(tune) inputs=("$dir/model" "$dev"/{text,utt2*,nbest/*}{,.gz} "${lists[0]}"/lat.*.gz)
if [[ $fit == true && $tune_opts != *--letter-count* ]]; then # That option is tune's alone.
  tuner=(fit "$train") inputs+=("$train" "$train"/{text,slots,utt2*,nbest/*}{,.gz})
  for shared in '--predefined[ =]+[^ ]+' '--(no-)?ids'; do
    [[ ! $train_opts =~ $shared ]] || tune_opts="${BASH_REMATCH[0]} $tune_opts"
  done
fi
read -ra tune_flags <<<"--jobs 1 $tune_opts"
tune() { rescore "${tuner[@]}" "${lists[@]}" "$dir" --lm "$dir/model" "${tune_flags[@]}"; }
run_stage 3 tune 1 "$dir/system.safetensors" "${inputs[@]}" "${lists[@]}" "${tune_flags[@]}"
