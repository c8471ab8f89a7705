#!/bin/sh
# agent.sh PATCH: a scripted agent, with no model. It applies PATCH, corrects nothing, and passes every review, so only
# the checks can refuse a change.
set -eu

if [ "$GREENRAIL_ROLE" != implementer ]; then
    echo PASS
elif [ "$GREENRAIL_ATTEMPT" = 1 ]; then
    git apply --whitespace=nowarn "$1"
fi
