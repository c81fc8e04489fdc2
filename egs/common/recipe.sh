# shellcheck shell=bash
# What the corpus recipes share. A recipe sets $here and $about, then sources this file.

stage=0
jobs=1
python=${PYTHON:-python3}

usage() {
  cat <<END
Usage: $0 [--stage N] [--jobs N] CORPUS [EXP]

Prints a table of results, and keeps its work in EXP (default exp/$(basename "${here:?}")).
Stages: 0 data, 1 models, 2 tuning and rescoring, 3 the table.

${about:?}
END
}

fail() {
  printf '%s: %s\n\n' "$0" "$1" >&2
  usage >&2
  exit 1
}

while [[ ${1:-} == -* ]]; do
  case $1 in
    -h | --help) usage && exit 0 ;;
    --stage | --jobs)
      [[ ${2:-} =~ ^(0|[1-9][0-9]*)$ ]] || fail "$1 needs a whole number."
      printf -v "${1#--}" %s "$2"
      shift 2
      ;;
    *) fail "there is no option $1." ;;
  esac
done
(($# == 1 || $# == 2)) || fail "give the corpus folder."
corpus=$1
exp=${2:-exp/$(basename "$here")}

# Stop unless the corpus has these files, gzipped or not.
require() {
  for file; do
    [[ -f $corpus/$file || -f $corpus/$file.gz ]] || fail "$corpus has no $file."
  done
}

# Run the stages over the recipe's rows.txt. Arguments: TRAIN DEV TEST [--lists FILE]
make_table() {
  "$python" "$here/../common/table.py" "$here/rows.txt" "$exp" "$@" --stage "$stage" --jobs "$jobs"
}
