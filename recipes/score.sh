#!/usr/bin/env bash
# Score a decode directory, in place of steps/scoring/score_kaldi_wer.sh.
#
# Usage: score.sh [options] <data-dir> <lang-dir|graph-dir> <decode-dir>
#
# Writes wer_LMWT_PENALTY and scoring_kaldi/. Like Kaldi's script it applies local/wer_ref_filter,
# local/wer_hyp_filter and local/wer_output_filter, and picks best_wer on the very set that it scores.
#
cmd=run.pl          # Or queue.pl or slurm.pl, with their options.
stage=0
min_lmwt=7
max_lmwt=17
word_ins_penalty=0.0,0.5,1.0
stats=true          # Write wer_details for the best setting.
decode_mbr=false    # Minimum Bayes risk decoding, by Kaldi's own programs.
beam=6.0            # What the lattices are pruned to before that.
iter=               # Taken for Kaldi's sake; changes nothing.
. "$(dirname "$(readlink -f "$0")")/common.sh" || exit 1

[ $# = 3 ] || usage
data=$1 lang=$2 text=$1/text
[ -e "$text" ] || [ ! -e "$text.gz" ] || text+=.gz
jobs=$(count_jobs "$3")
require "$text" "$lang/words.txt"
ref_filter="cat" hyp_filter="cat"
[ ! -x local/wer_output_filter ] || ref_filter=local/wer_output_filter hyp_filter=$ref_filter
[ ! -x local/wer_ref_filter ] || ref_filter=local/wer_ref_filter
[ ! -x local/wer_hyp_filter ] || hyp_filter=local/wer_hyp_filter
: "$iter"
[ "$decode_mbr" = false ] || command -v lattice-mbr-decode >/dev/null ||
  die "--decode-mbr true needs Kaldi's lattice-mbr-decode on PATH. Add it in path.sh."
begin "$3"
scoring=$dir/scoring_kaldi

best_paths() {
  local own=$scoring/jobs/$job out
  rm -rf "$own"
  out=$own
  if [[ $min_lmwt == "$max_lmwt" && $word_ins_penalty != *[,:]* ]]; then # One setting, one file.
    out=$own/penalty_$word_ins_penalty/$min_lmwt.txt
  fi
  rescore extract "$dir/lat.$job.gz" "$out" --words "$lang/words.txt" --best --jobs 1 \
    --lmwt "$min_lmwt:$max_lmwt" --penalty "$word_ins_penalty"
  touch "$own/done"
}
least_risk() {
  local own=$scoring/jobs/$job penalty lmwt
  rm -rf "$own"
  for penalty in ${word_ins_penalty//,/ }; do
    mkdir -p "$own/penalty_$penalty"
    for lmwt in $(seq "$min_lmwt" "$max_lmwt"); do
      gzip -cdf "$dir/lat.$job.gz" | lattice-scale --inv-acoustic-scale="$lmwt" ark:- ark:- |
        lattice-add-penalty --word-ins-penalty="$penalty" ark:- ark:- |
        lattice-prune --beam="$beam" ark:- ark:- | lattice-mbr-decode ark:- ark,t:- |
        awk 'NR == FNR { word[$2] = $1; next } { for (i = 2; i <= NF; i++) $i = word[$i]; print }' \
          "$lang/words.txt" - >"$own/penalty_$penalty/$lmwt.txt"
    done
  done
  touch "$own/done"
}
search=best_paths other=least_risk
[ "$decode_mbr" = false ] || search=least_risk other=best_paths
stale=("$dir/jobs/$other.sh" "$scoring/best_wer")
run_stage 0 "$search" "$jobs" "$scoring/jobs/JOB/done" "$dir"/lat.*.gz "$lang/words.txt"

count_errors() {
  local file j best speakers=()
  rm -rf "$dir"/wer_[0-9]* "$scoring"/penalty_* "$scoring/wer_details"
  gzip -cdf "$text" | "$ref_filter" >"$scoring/test_filt.txt"
  for file in "$scoring"/jobs/1/penalty_*/*.txt; do
    file=${file#"$scoring/jobs/1/"}
    mkdir -p "$scoring/${file%/*}"
    for j in $(seq "$jobs"); do
      cat "$scoring/jobs/$j/$file"
    done | LC_ALL=C sort -k 1,1 | "$hyp_filter" >"$scoring/$file"
  done
  rescore stage wer-grid "$dir" --jobs 1 >"$scoring/best_wer.part"
  if [ "$stats" = true ]; then
    best=$scoring/penalty_$(cat "$scoring/wer_details/wip")/$(cat "$scoring/wer_details/lmwt").txt
    [ ! -f "$data/utt2spk" ] || speakers=(--utt2spk "$data/utt2spk")
    rescore wer "$scoring/test_filt.txt" "$best" --format kaldi --mode present --jobs 1 \
      --details "$scoring/wer_details" ${speakers[@]+"${speakers[@]}"}
  fi
  mv "$scoring/best_wer.part" "$scoring/best_wer"
}
run_stage 1 count_errors 1 "$scoring/best_wer" "$dir/jobs/$search.sh" "$text" "$data/utt2spk" \
  "$ref_filter" "$hyp_filter"
cat "$scoring/best_wer"
