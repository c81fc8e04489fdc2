# shellcheck shell=bash
# What the recipes share: Kaldi's option syntax, and stages that run as jobs and resume.
# Sourcing this takes the options off the caller's arguments. The caller's lines above that point
# are its usage message, and the variables set there are its options.

set -euo pipefail
recipes=$(dirname "${BASH_SOURCE[0]}")
command_line=("$0" "$@")
# shellcheck disable=SC2034
job=     # Its number, inside a job.
stale=() # What the next stage makes out of date, if it runs afresh.

die() {
  echo "$0: $*" >&2
  exit 1
}

header() { sed -n '/common\.sh/q; 2,$p' "$0"; }

usage() {
  header | awk '/^#/ { print substr($0, 3); next }
    { n = index($0, "="); name = substr($0, 1, n - 1); gsub("_", "-", name)
      print "  --" name " " substr($0, n + 1) }' >&2
  exit "${1:-1}"
}

set_option() {
  local name=${1//-/_} default
  if [ "$name" = config ]; then
    [ -f "$2" ] || die "$2: no such config file."
    return
  fi
  default=$(header | grep -e "^${name//[^A-Za-z_]/-}=") || die "there is no option --$1. Try --help."
  if [[ $default =~ ^$name=(true|false) && ! $2 =~ ^(true|false)$ ]]; then
    die "--$1 must be true or false, not '$2'."
  elif [[ $default =~ ^$name=[0-9]+( |$) && ! $2 =~ ^-?(0|[1-9][0-9]{0,8})$ ]]; then
    die "--$1 must be a whole number, not '$2'."
  fi
  printf -v "$name" %s "$2"
}

given=()
while [[ ${1:-} == --* || ${1:-} == -h ]]; do
  case $1 in
    -h | --help) usage 0 ;;
    --*=*) pair=${1#--} && given+=("${pair%%=*}" "${pair#*=}") && shift ;;
    *)
      [ $# -ge 2 ] || die "$1 needs a value."
      given+=("${1#--}" "$2") && shift 2
      ;;
  esac
done
set +eu # Kaldi's path.sh and config files are not written for these.
# shellcheck source=/dev/null
[ ! -f path.sh ] || . ./path.sh
for ((i = 0; i < ${#given[@]}; i += 2)); do
  # shellcheck source=/dev/null
  [[ ${given[i]} != config || ! -f ${given[i + 1]} ]] || . "${given[i + 1]}"
done
set -eu
for ((i = 0; i < ${#given[@]}; i += 2)); do
  set_option "${given[i]}" "${given[i + 1]}"
done

require() {
  local file
  for file; do
    [ -e "$file" ] || die "$file: no such file."
  done
}

# Start work in a folder, which becomes $dir.
begin() {
  echo "${command_line[*]}"
  command -v rescore >/dev/null || die "rescore is not on PATH. Add it in path.sh."
  # Job runners hand the log's name to a shell, and put a number in place of JOB.
  [[ $1 != *JOB* && $1 != *[][:space:]\"\'\`\$\\\;\&\|\<\>\(\)\{\}\*\?\[]* ]] ||
    die "$1: job runners cannot take a folder with JOB, a space or a shell character in its name."
  dir=$1
  # Not q/, where Kaldi's runners write scripts of their own under the same names.
  mkdir -p "$dir/log" "$dir/jobs" || die "$dir: cannot be written."
  [ -w "$dir" ] || die "$dir: cannot be written."
}

# claim FOLDER FUNCTION FILE...: stop if one of the files exists, and is not as that stage left it.
claim() {
  local folder=$1 name=$2 file sum
  for file in "${@:3}"; do
    [ -e "$file" ] || continue
    if sum=$(grep -sF " ${file#"$folder/"} " "$folder/jobs/$name.sums"); then
      [ "$sum" != "$(checksum "$folder" "$file")" ] || continue
    elif [[ -f $folder/jobs/$name.sh || -f $folder/log/$name.1.log ]]; then
      continue # The stage was cut short, or made this on the side.
    fi
    die "$file: is not a result of this recipe. Remove it, or use another folder."
  done
}

checksum() { echo " ${2#"$1/"} $([ ! -f "$2" ] || cksum <"$2")"; }

# Print the number of jobs of a decode directory, which must have the lattices of each.
count_jobs() {
  local count
  require "$1/num_jobs"
  count=$(tr -d '[:space:]' <"$1/num_jobs" | grep -Ex '[1-9][0-9]{0,5}') ||
    die "$1/num_jobs: expected a number of jobs."
  each_output "$1/lat.JOB.gz" "$count" require
  echo "$count"
}

# prepare_rescoring LANG DATA IN OUT: check them and $weight, and set $jobs and the $flags of rescore.
# shellcheck disable=SC2034
prepare_rescoring() {
  jobs=$(count_jobs "$3")
  require "$1/words.txt"
  [[ ${weight?} =~ ^([0-9]*\.?[0-9]+)?$ ]] || die "the weight must be a number, not '$weight'."
  refuse_input "$3" "$4"
  flags=(--words "$1/words.txt" --jobs 1)
  [ ! -f "$2/utt2state" ] || flags+=(--utt2state "$2/utt2state")
}

# run_stage NUMBER FUNCTION JOBS OUTPUT [INPUT...]
# Run FUNCTION through $cmd for each $job from 1 to JOBS. Its last act must be to make OUTPUT, with
# JOB in the name, whole. A job whose output exists is done, unless the function, a variable that it
# names or an INPUT file has changed since.
run_stage() {
  # The underscores keep these from hiding the variables that a job names.
  local _number=$1 _name=$2 _count=$3 _output=$4 _script=$dir/jobs/$2.sh _text _runner
  local _stale=(${stale[@]+"${stale[@]}"}) _j
  stale=()
  shift 4
  [ "${stage:-0}" -le "$_number" ] || return 0
  _text=$(job_script "$_name" "$_output" "$@")
  if [[ ! -f $_script || $_text != "$(cat "$_script")" ]]; then
    each_output "$_output" "$_count" refuse_input "$@"
    discard ${_stale[@]+"${_stale[@]}"}
    # An earlier run may have had more jobs.
    for ((_j = 1; ; _j++)); do
      [[ $_j -le $_count || -e ${_output//JOB/$_j} ]] || break
      [ ! -d "${_output//JOB/$_j}" ] || die "${_output//JOB/$_j}: is a folder. Use another name."
      discard "${_output//JOB/$_j}"
    done
    echo "$_text" >"$_script"
  fi
  if each_output "$_output" "$_count" test -e; then
    echo "$0: stage $_number, $_name: done already"
    return
  fi
  echo "$0: stage $_number, $_name: $_count job(s)"
  rm -f "$dir/jobs/$_name.sums"
  read -ra _runner <<<"${cmd:-run.pl}"
  if [ "${_runner[0]}" = run.pl ] && ! command -v run.pl >/dev/null; then
    _runner[0]=$recipes/run_local.sh
    [ ! -x utils/run.pl ] || _runner[0]=utils/run.pl
  fi
  if ! "${_runner[@]}" "JOB=1:$_count" "$dir/log/$_name.JOB.log" bash "$_script" JOB ||
    ! each_output "$_output" "$_count" test -e; then
    # Whatever appears there from now on is not this job's.
    [ "$_count" != 1 ] || checksum "$dir" "${_output//JOB/1}" >"$dir/jobs/$_name.sums"
    grep -Hs -m 1 '^Error: ' "$dir/log/$_name".*.log | head -n 3 >&2 || true
    die "stage $_number failed: see $dir/log/$_name.*.log. The same command resumes it."
  fi
  each_output "$_output" "$_count" checksum "$dir" >"$dir/jobs/$_name.sums"
  restore_modes
}

# Remove old results, and note who could read them, so that a private one stays private.
discard() {
  local file mode
  for file; do
    if [ -f "$file" ]; then
      mode=$(stat -Lc %a "$file" 2>/dev/null || stat -Lf %Lp "$file")
      echo "$mode ${file#"$dir/"}" >>"$dir/jobs/modes"
    fi
    rm -rf "$file"
  done
}

restore_modes() {
  local mode file waiting=
  [ -f "$dir/jobs/modes" ] || return 0
  while read -r mode file; do
    if [ -f "$dir/$file" ]; then chmod "$mode" "$dir/$file"; else waiting+="$mode $file"$'\n'; fi
  done <"$dir/jobs/modes"
  printf %s "$waiting" >"$dir/jobs/modes"
}

# refuse_input INPUT... OUTPUT
refuse_input() {
  local file
  for file in "${@:1:$#-1}"; do
    [ ! "$file" -ef "${!#}" ] || die "$file: the output would overwrite the input. Use another folder."
  done
}

# The job goes to the runner as a file, so that no argument is ever parsed twice.
job_script() {
  local _function=$1 _pattern=$2 _word
  shift 2
  echo 'set -euo pipefail'
  for _word; do
    [ ! -f "$_word" ] || echo "# input $(cksum <"$_word")"
  done
  for _word in $(declare -f "$_function" | grep -oE '\$\{?[A-Za-z_]+' | tr -d '{$' | LC_ALL=C sort -u); do
    declare -p "$_word" 2>/dev/null || true
  done
  declare -f weigh_model "$_function"
  # shellcheck disable=SC2016
  printf 'job=$1 output=%q\n[ -e "${output//JOB/$job}" ] || %s\n' "$_pattern" "$_function"
}

each_output() {
  local j
  for ((j = 1; j <= $2; j++)); do
    "${@:3}" "${1//JOB/$j}" || return
  done
}

# The old LM of a lang directory, unless one was named.
find_old_lm() {
  old_lm=${old_lm:-$1/G.fst}
  [ -f "$old_lm" ] ||
    die "$old_lm: no such file. Name the first pass's G.fst or ARPA file with --old-lm."
}

# weigh_model MODEL W SYSTEM: Kaldi's mix of costs, W for the model and 1 - W for the old LM.
weigh_model() {
  rescore system "$3" --lm "$1" --weight "lm1=$2" \
    --weight "lm_cost=$(LC_ALL=C awk -v w="$2" 'BEGIN { print 1 - w }')"
}

# The file of a model or a system, given that or the folder which holds it.
find_model() {
  local file
  for file in "$1" "$1/system.safetensors" "$1/model"; do
    [ ! -f "$file" ] || { echo "$file" && return; }
  done
  die "$1: neither a model nor a folder with a system or a model in it."
}

# The next stage writes the lattices of $dir, whose scores are then out of date.
outdate_decode() { stale=("$dir"/{num_jobs,scoring_kaldi,wer_[0-9]*}); }

# Make $dir a decode directory of that many jobs, and score it as the recipe does its others.
finish_decode() {
  local count=$1 data=$2 lang=$3 scorer=$recipes/score.sh extra
  echo "$count" >"$dir/num_jobs"
  [ "${skip_scoring:-}" != true ] || return 0
  [ ! -x local/score.sh ] || scorer=local/score.sh
  read -ra extra <<<"${scoring_opts:-}"
  "$scorer" ${extra[@]+"${extra[@]}"} --cmd "$cmd" "$data" "$lang" "$dir"
}
