#!/usr/bin/env bash
# Perplexities on the Penn Treebank.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
about="CORPUS has train.txt, valid.txt and test.txt, gzipped or not, or the same with 'ptb.' in
front, as in the data folder of simple-examples.tgz from Tomas Mikolov's RNNLM page."
# shellcheck source-path=SCRIPTDIR source=../common/recipe.sh
. "$here/../common/recipe.sh"

texts=()
for name in {train,valid,test}.txt; do
  for file in "$corpus"/{ptb.,}"$name"{,.gz}; do
    [[ -f $file ]] && texts+=("$file") && continue 2
  done
  fail "$corpus has no $name."
done
make_table "${texts[@]}"
