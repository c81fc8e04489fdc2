#!/usr/bin/env bash
# usage: run.sh [EXP]
# What `rescore demo` does, as separate commands.
set -euo pipefail

data=$(dirname "$0")/../../rescore/example
exp=${1:-exp/demo}

rescore fit "$data/train" "$data/dev" "$exp" --predefined "$data/classes.txt"
rescore nbest "$exp" "$data/test" > "$exp/hyp.txt"
rescore wer "$data/test/text" "$exp/hyp.txt"
