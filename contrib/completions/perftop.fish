# fish completion for perftop. The program itself knows its options and this machine's events.

function __perftop_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program $words[1]
    set -e words[1]
    set -l answer ($program --complete $words "$current" 2>/dev/null)

    switch "$answer[1]"
        case words
            set -e answer[1]
            string join \n -- $answer
        case files
            __fish_complete_path "$current"
        case 'command *'
            set -l start (math (string replace 'command ' '' -- $answer[1]) + 1)
            set -l typed (string escape -- $words) "$current"
            complete --do-complete (string join ' ' -- $typed[$start..-1])
    end
end

complete --command perftop --no-files --arguments '(__perftop_complete)'
