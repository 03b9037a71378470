# Runs the function `run`, with $id and the function `mark` defined. Each line of input is a piece of the command's
# input, an empty line ends that, and the end of input kills the command. So a daemon that dies takes it along.

relay() {
    trap '' HUP INT TERM PIPE
    while IFS= read -r piece; do
        if [ -z "$piece" ]; then
            exec >/dev/null
        else
            # In the background, or a command that does not read would hide the end of input. The daemon sends the
            # next piece only after this one is acknowledged.
            { printf %b "$piece" 2>/dev/null; printf '\006' >&2; } &
        fi
    done
    # Those that have left the process group still carry the id. They may fork while they are being found.
    for _ in 1 2 3; do
        found=$(grep -l "TALARIA_COMMAND=$id" /proc/[0-9]*/environ 2>/dev/null)
        [ -n "$found" ] || break
        for path in $found; do
            path=${path#/proc/}
            kill -9 "${path%/environ}" 2>/dev/null
        done
    done
    kill -9 -$$
}

# The traps outlive a command's `kill 0`.
trap : HUP INT TERM
relay | {
    trap : HUP INT TERM
    (exec 2>&1; run)
    mark $?
} | {
    trap '' HUP INT TERM
    cat
    mark end
}
