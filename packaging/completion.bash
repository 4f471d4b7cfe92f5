# shellcheck shell=bash
# Completion for fabwhy, fabdump, fabprobe and fabview. The words come from the programs' own help.
_fabscope() {
  local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} choices part
  local -a command=("$program")
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    -i | --interface) choices="any $(ls /sys/class/net)" ;;
    --fail-on | --record-on) choices="note warning error" ;;
    --job) choices=$(squeue --me --noheader --states=running --format=%A 2>/dev/null) ;;
    --explain) choices=$("$program" --explain all | grep -o '^ *[a-z]*\.[a-z_]*') ;;
    --set) choices=$("${program/%fabview/fabdump}" --set help | grep -o '^[a-z][^=]*=') ;;
    *)
      if [[ $program == *fabprobe ]]; then
        for part in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
          [[ $part =~ ^[a-z]+$ ]] || break
          command+=("$part")
        done
      fi
      if [[ $word == -* ]]; then
        choices=$("${command[@]}" --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*')
      elif [[ $program == *fabprobe ]]; then
        choices=$("${command[@]}" --help 2>/dev/null | grep -oP '^  \K[a-z]+(?=   )')
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word" | sort -u)
}
complete -o default -F _fabscope fabwhy fabdump fabprobe fabview
