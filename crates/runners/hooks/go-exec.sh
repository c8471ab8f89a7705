#!/bin/bash -p
# `go test` and `go run` start their programs through this script. A test program is made verbose, and its output is
# copied to a record. `go test` still shows that output only when it would have.

# Without `-exec`, Go would have looked for this program, which runs those of another system.
if command -v "go_${GOOS}_${GOARCH}_exec" >/dev/null 2>&1; then exec "go_${GOOS}_${GOARCH}_exec" "$@"; fi
[[ -n $GREENRAIL_RECORDS && -z $GREENRAIL_IN_TEST ]] || exec "$@"
case $1 in *.test) ;; *) exec "$@" ;; esac
export GREENRAIL_IN_TEST=1
case " $* " in *" -test.list"* | *" -test.fuzz="* | *" -test.bench="* | *" -test.v=false"*) exec "$@" ;; esac
greenrail_record=$(mktemp "$GREENRAIL_RECORDS/go-XXXXXXXX" 2>/dev/null) || exec "$@"
pwd -P >"$greenrail_record"

# Prints the value that the selection has for a flag in this package. `*` stands for all other packages.
chosen() {
    HERE=$(pwd -P) awk -F '\t' -v flag="$1" '$2 == flag && ($1 == ENVIRON["HERE"] || $1 == "*") { print $3; exit }' \
        "$GREENRAIL_RECORDS/flags-for-go" 2>/dev/null
}

greenrail_program=$1
shift
if [ -f "$GREENRAIL_RECORDS/flags-for-go" ]; then
    greenrail_skip=$(chosen skip)
    greenrail_run=$(chosen run)
    # The user's own flags come later and so win. Go has had `-skip` since 1.20.
    if [ -n "$greenrail_skip" ] && LC_ALL=C grep -q 'do not list or run tests matching' "$greenrail_program"; then
        set -- "-test.skip=$greenrail_skip" "$@"
    elif [ -n "$greenrail_run" ]; then
        set -- "-test.run=$greenrail_run" "$@"
    fi
fi

exec 3>&1
greenrail_status=$({ {
    "$greenrail_program" -test.v=true "$@" 2>&1 3>&- 4>&-
    echo $? >&4
} | tee -a "$greenrail_record" >&3; } 4>&1)
exit "${greenrail_status:-1}"
