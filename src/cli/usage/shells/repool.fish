# Completion of repool for fish. It asks the program itself, so it fits any version.

function __repool_complete
    set -l words (commandline -opc)
    set -l begun (commandline -ct)
    set -l program (string replace -r -- '^~/' "$HOME/" $words[1])
    set -e words[1]
    type -q -- $program; or return
    set -l answers ($program __complete $words "$begun" 2>/dev/null)
    set -q answers[1]; or return

    set -l flag (string match -r -- '^--[^=]+=' "$begun")
    set -l value (string replace -r -- '^--[^=]+=' '' "$begun")
    switch $answers[-1]
        case :0
            set answers (__fish_complete_path "$value")
        case :16
            set answers (__fish_complete_directories "$value")
        case '*'
            set -e answers[-1]
    end
    for answer in $answers
        printf '%s\n' "$flag$answer"
    end
end

complete --command repool --erase
complete --command repool --no-files --arguments '(__repool_complete)'
