# Completion for weft. The program itself knows its commands, options, presets and settings.
# shellcheck shell=bash

_weft() {
  local words
  # COMP_WORDS would cut `--on=sim` and `nic.cc=hpcc` in three.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} != " " ]] || words+=("")
  mapfile -t COMPREPLY < <("$1" complete -- "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]##*=}")
  # Paths are offered too, where the program asks for them with an empty line.
  if [[ ${COMPREPLY[0]-x} == "" ]]; then
    COMPREPLY=("${COMPREPLY[@]:1}")
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
    compopt -o filenames 2>/dev/null
  fi
}

complete -F _weft weft
