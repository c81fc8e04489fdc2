#!/usr/bin/env bash
# Table 2 of Sarikaya et al., on SLURP.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
about="CORPUS has the data directories train (text, slots), dev and test (text, nbest/).
The text and slots are the en-US part of MASSIVE (github.com/alexa/massive), and the recordings
are SLURP's (github.com/pswietojanski/slurp). Decode them, or speech synthesised from the text,
and make the lists with 'rescore extract --n 300'."
# shellcheck source-path=SCRIPTDIR source=../common/recipe.sh
. "$here/../common/recipe.sh"

require train/{text,slots} {dev,test}/{text,nbest/words_text}
make_table "$corpus"/{train,dev,test}
