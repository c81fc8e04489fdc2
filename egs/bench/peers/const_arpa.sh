#!/usr/bin/env bash
# usage: const_arpa.sh ARPA WORDS_TXT OUT
# Kaldi's compact form of an ARPA file, which wants word ids.
set -euo pipefail

id() { awk -v word="$1" '$1 == word { print $2 }' "$2"; }

awk 'NR == FNR { id[$1] = $2; next }
     /^\\[0-9]+-grams:/ { n = substr($1, 2) + 0 }
     n && NF > n { for (i = 2; i <= n + 1; i++) $i = id[$i] }
     { print }' "$2" "$1" |
  arpa-to-const-arpa --bos-symbol="$(id '<s>' "$2")" --eos-symbol="$(id '</s>' "$2")" \
    --unk-symbol="$(id '<unk>' "$2")" - "$3"
