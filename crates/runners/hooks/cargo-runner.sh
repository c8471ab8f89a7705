#!/bin/bash -p
# Cargo starts its programs through this script. For a libtest program it records the tests that are about to run,
# and has them printed by name. The program then replaces the script, so its status and signals are its own.
# It needs bash, because dash drops variables such as `CARGO_BIN_EXE_my-tool`.

[[ -n $GREENRAIL_RECORDS && -z $GREENRAIL_IN_TEST ]] || exec "$@"
# A program of `cargo run` is in another folder, and may well start the real tests.
case $1 in */deps/* | */build/*/out/*) ;; *) exec "$@" ;; esac
export GREENRAIL_IN_TEST=1
[[ -z $NEXTEST && -f $1.d ]] || exec "$@"
for greenrail_arg; do
    case $greenrail_arg in --list | --bench | --help | -h | --format*) exec "$@" ;; esac
done
# A harness of the project's own may take no arguments. Only libtest has this text.
LC_ALL=C grep -q RUST_TEST_SHUFFLE_SEED "$1" 2>/dev/null || exec "$@"

greenrail_record=$(mktemp "$GREENRAIL_RECORDS/cargo-XXXXXXXX" 2>/dev/null) || exec "$@"
if ! greenrail_listed=$("$@" --list 2>/dev/null </dev/null) || ! greenrail_chosen=$(
    printf '%s\n' "$greenrail_listed" |
        RECORD=$greenrail_record SOURCES=$1.d HERE=$(pwd -P) awk -f "${0%/*}/libtest.awk" 2>/dev/null
); then
    rm -f "$greenrail_record"
    exec "$@"
fi

# The chosen tests are among those that the user's filters leave, so they take the filters' place.
greenrail_program=$1
greenrail_option=
shift
for greenrail_arg; do
    shift
    case $greenrail_option,$greenrail_arg in
        --skip,*) [ -n "$greenrail_chosen" ] || set -- "$@" "$greenrail_arg" ;;
        --test-threads,* | --color,* | --logfile,* | --shuffle-seed,* | -Z,*) set -- "$@" "$greenrail_arg" ;;
        *,-q | *,--quiet) ;;
        *,--exact | *,--skip | *,--skip=* | *,[!-]*) [ -n "$greenrail_chosen" ] || set -- "$@" "$greenrail_arg" ;;
        *) set -- "$@" "$greenrail_arg" ;;
    esac
    greenrail_option=$greenrail_arg
done

echo "greenrail: reading ${greenrail_record##*/}"
set -f
# shellcheck disable=SC2086 # One word for each test.
exec "$greenrail_program" $greenrail_chosen "$@"
