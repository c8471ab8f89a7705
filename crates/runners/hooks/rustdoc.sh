#!/bin/bash -p
# Cargo starts rustdoc through this script. For doctests it records where they run, and has them printed by name.

greenrail_rustdoc=$(command -v rustdoc) || greenrail_rustdoc=${CARGO%/*}/rustdoc
[[ -n $GREENRAIL_RECORDS && -z $GREENRAIL_IN_TEST ]] || exec "$greenrail_rustdoc" "$@"
case " $* " in
    *" --list "* | *" --test-args --format"*) exec "$greenrail_rustdoc" "$@" ;;
    *" --test "*) ;;
    *) exec "$greenrail_rustdoc" "$@" ;;
esac
export GREENRAIL_IN_TEST=1
greenrail_record=$(mktemp "$GREENRAIL_RECORDS/rustdoc-XXXXXXXX" 2>/dev/null) || exec "$greenrail_rustdoc" "$@"
pwd -P >"$greenrail_record"

greenrail_option=
greenrail_has_filter=
for greenrail_arg; do
    shift
    case $greenrail_option,$greenrail_arg in
        --test-args,-q | --test-args,--quiet) greenrail_arg= ;;
        --test-args,[!-]* | --test-args,--exact) greenrail_has_filter=1 ;;
    esac
    set -- "$@" "$greenrail_arg"
    greenrail_option=$greenrail_arg
done

echo "greenrail: reading ${greenrail_record##*/}"
if [ -z "$greenrail_has_filter" ] && [ -f "$GREENRAIL_RECORDS/doctest-filters" ]; then
    greenrail_filters=$(cat "$GREENRAIL_RECORDS/doctest-filters")
    [ -n "$greenrail_filters" ] || exit 0
    set -- "$@" --test-args "$greenrail_filters"
fi
exec "$greenrail_rustdoc" "$@"
