# shellcheck shell=bash
# Completion of repool for bash. It asks the program itself, so it fits any version.

_repool() {
  # Bash also splits words at = and :, so those with no space between them are joined again.
  local line=${COMP_LINE:0:COMP_POINT} word words=() answer
  for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if [[ ${#words[@]} -eq 0 || $line == [[:space:]]* ]]; then words+=(''); fi
    line=${line#"${line%%[![:space:]]*}"}
    words[-1]+=${line:0:${#word}}
    line=${line:${#word}}
  done

  COMPREPLY=()
  while IFS= read -r answer; do
    case $answer in
      :0) compopt -o default ;;
      :16) compopt -o dirnames ;;
      :*) ;;
      *) COMPREPLY+=("${answer%%$'\t'*}") ;;
    esac
  done < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
}

complete -F _repool repool
