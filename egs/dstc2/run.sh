#!/usr/bin/env bash
# The paper's classings and dialog state, on real callers and a real recogniser: DSTC2.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
about="CORPUS is the official release (github.com/matthen/dstc): dstc2_traindev.tar.gz and
dstc2_test.tar.gz, unpacked anywhere under it. Or it is what stage 0 makes of that in EXP/data:
train (text, utt2state), dev and test (text, utt2state, nbest/), and classes.txt."
# shellcheck source-path=SCRIPTDIR source=../common/recipe.sh
. "$here/../common/recipe.sh"

[[ -d $corpus ]] || fail "$corpus is not a folder."
if [[ ! -f $corpus/classes.txt ]]; then
  ((stage > 0)) || "$python" "$here/local/prepare.py" "$corpus" "$exp/data"
  corpus=$exp/data
fi
require classes.txt {train,dev,test}/{text,utt2state} {dev,test}/nbest/words_text
make_table "$corpus"/{train,dev,test} --lists "$corpus/classes.txt"
