# shellcheck shell=bash
# Bash completion for headroom. It asks the program's --help, and so knows whatever that does.

# _headroom_values HELP OPTION WORD: what may follow the option. Fails if it takes no value.
_headroom_values() {
  local pattern=$'\n'"  $2 ([^ ]+) +([^"$'\n'"]*)" choices
  [[ $2 == --?* && $1 =~ $pattern ]] || return 1
  choices=${BASH_REMATCH[2]/ (default)/}
  case ${BASH_REMATCH[1]} in
    FILE) compopt -o default 2>/dev/null ;;
    DIR) compopt -o dirnames 2>/dev/null ;;
    *)
      # Some options have nothing but their choices for help.
      [[ $choices =~ ^[a-z]+(,\ [a-z]+)+$ ]] &&
        mapfile -t COMPREPLY < <(compgen -W "${choices//,/}" -- "$3")
      ;;
  esac
  return 0
}

_headroom() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 help words index
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
    words="$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p')"
    [[ $word != -* ]] || words="--help --version"
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    return
  fi
  # What follows -- is another program's command line.
  for ((index = 2; index < COMP_CWORD; index++)); do
    [[ ${COMP_WORDS[index]} == -- ]] || continue
    ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    compopt -o default 2>/dev/null
    return 0
  done
  help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
  # Bash splits --db=FILE into three words.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  _headroom_values "$help" "$previous" "${word#=}" && return
  if [[ $word != -* && ${help%%$'\n'*} == *FILE* ]]; then
    compopt -o default 2>/dev/null
    return 0
  fi
  words=$(sed -n 's/^  \(--[a-z0-9-]*\).*/\1/p' <<<"$help")
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _headroom headroom
