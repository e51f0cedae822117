# shellcheck shell=bash
# bash completion for perftop. The program itself knows its options and this machine's events.

_perftop() {
    local line=${COMP_LINE:0:COMP_POINT} kind start current replaced candidate
    local -a words answer
    # COMP_WORDS is split at ':' and '=' too, and event names hold both.
    read -ra words <<<"$line"
    [[ $line == *[[:blank:]] ]] && words+=("")
    current=${words[-1]}
    mapfile -t answer < <("${words[0]/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
    read -r kind start <<<"${answer[0]-}"

    COMPREPLY=()
    case $kind in
    words)
        replaced=${2-} # the end of the current word, which readline will replace
        for candidate in "${answer[@]:1}"; do
            candidate=${candidate%%$'\t'*}
            COMPREPLY+=("${candidate:${#current}-${#replaced}}")
        done
        ;;
    files)
        compopt -o default 2>/dev/null
        ;;
    command)
        if declare -F _command_offset >/dev/null; then
            _command_offset $((COMP_CWORD - (${#words[@]} - 2 - start)))
        elif ((start == ${#words[@]} - 2)) && [[ $current != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$current")
        else
            compopt -o default 2>/dev/null
        fi
        ;;
    esac
}

complete -F _perftop perftop
