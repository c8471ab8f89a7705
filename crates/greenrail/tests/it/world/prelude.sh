# shellcheck shell=sh
# What scripted agents and checks may call. $SHARED is a folder that they and the test can write to.

# Tells the test that the script has come this far, and waits until the test lets it go on, or is over.
hold() {
    : >"$SHARED/reached-$1"
    while [ ! -e "$SHARED/released-$1" ]; do
        [ -d "$SHARED" ] || exit 1
        sleep 0.1
    done
}

# Notes this shell in a file, for `World::noted_processes`. In a view, its id means nothing without its namespace.
note_process() {
    echo "$$ $(readlink /proc/$$/ns/pid)" >>"$SHARED/$1"
}

# Writes the agent's result.
result() {
    printf '%s\n' "$1" >"$GREENRAIL_RESULT_FILE"
}

# Reports a cost in dollars.
spend() {
    printf '{"type": "usage", "input": 100, "output": 10, "cost_usd": %s}\n' "$1"
}
