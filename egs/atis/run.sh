#!/usr/bin/env bash
# Table 1 of Sarikaya et al., on ATIS.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
about="CORPUS has the data directories train (text, slots), dev and test (text, nbest/), and
classes.txt, with 'class<TAB>phrase' rows. The transcripts and slots are in the data/atis folder
of github.com/monologg/JointBERT. The recordings are licensed by the LDC: decode them, or speech
synthesised from the text, and make the lists with 'rescore extract --n 300'."
# shellcheck source-path=SCRIPTDIR source=../common/recipe.sh
. "$here/../common/recipe.sh"

require classes.txt train/{text,slots} {dev,test}/{text,nbest/words_text}
make_table "$corpus"/{train,dev,test} --lists "$corpus/classes.txt"
