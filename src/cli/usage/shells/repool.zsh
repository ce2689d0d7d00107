#compdef repool
# Completion of repool for zsh. It asks the program itself, so it fits any version.

_repool() {
  local -a answers
  answers=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  local rest=$answers[-1]
  answers[-1]=()
  answers=("${(@)answers/$'\t'/:}")

  compset -P 1 '--*='
  case $rest in
    :0) _files ;;
    :16) _files -/ ;;
    *) _describe repool answers ;;
  esac
}

# The file is either loaded from fpath, as the function itself, or sourced.
if [[ $funcstack[1] == _repool ]]; then
  _repool "$@"
else
  compdef _repool repool
fi
