#!/usr/bin/env bash
# Domain classification and routed rescoring on SLURP: the figures of ROUTING.md.
#
# CORPUS holds the data directories train, dev and test, each with text and utt2domain; dev and
# test also have N-best lists. Stages 4 and 5 need torch, and stage 5 downloads an encoder.
set -euo pipefail

if [ $# -lt 1 ]; then
  echo "Usage: $0 CORPUS [FOLDER=exp/route] [STAGE...=1 2 3 4 5]" >&2
  exit 2
fi
corpus=$1
folder=${2:-exp/route}
stages=("${@:3}")
[ ${#stages[@]} -gt 0 ] || stages=(1 2 3 4 5)
scripts=$(dirname "$0")/local

train_and_report() {
  local router=$folder/$1
  shift
  rescore route train "$corpus/train" "$corpus/dev" "$router" --jobs 1 "$@"
  rescore route eval "$router" "$corpus/test" --jobs 1 > "$router.report"
  grep -E '^(From|accuracy|macro|expected|rejected)' "$router.report"
}

for stage in "${stages[@]}"; do
  case $stage in
    1) train_and_report default ;;
    2) python3 "$scripts/route_rescoring.py" "$corpus" ;;
    3) python3 "$scripts/route_rejection.py" "$corpus" ;;
    4) python3 "$scripts/route_table.py" "$corpus" "$folder" ;;
    5) train_and_report neural --neural ;;
    *) echo "$0: there is no stage $stage." >&2; exit 2 ;;
  esac
done
