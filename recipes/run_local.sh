#!/usr/bin/env bash
# Stands in for Kaldi's run.pl where there is none: a job for each core, on this machine.
# Usage: run_local.sh [--max-jobs-run N] [other options, ignored] JOB=1:N <log> <command>...

set -euo pipefail
at_once=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
while [[ ${1:-} == -* && $# -ge 2 ]]; do
  [ "$1" != --max-jobs-run ] || at_once=$2
  shift 2
done
if [[ $# -lt 3 || ! $1 =~ ^JOB=([0-9]+):([0-9]+)$ ]]; then
  sed -n '2,3s/^# //p' "$0" >&2
  exit 1
fi
shift

one_job() {
  local log=${2//JOB/$1} words=("${@:3}") status=0
  words=("${words[@]//JOB/$1}")
  mkdir -p "$(dirname "$log")"
  {
    echo "# ${words[*]}"
    echo "# Started at $(date)"
    "${words[@]}" || status=$?
    echo "# Ended (code $status) at $(date)"
  } >"$log" 2>&1
  [ "$status" = 0 ] || { echo "run_local.sh: job $1 failed; its log is $log" >&2 && return 1; }
}
export -f one_job
seq "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" |
  xargs -P "$at_once" -I '{job}' bash -c 'one_job "$@"' one_job '{job}' "$@"
