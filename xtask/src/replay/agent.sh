#!/bin/sh
# agent.sh PATCH ANSWER: a scripted agent, with no model. It applies PATCH, corrects nothing, and gives ANSWER to every
# review.
set -eu

if [ "$GREENRAIL_ROLE" != implementer ]; then
    echo "$2"
elif [ "$GREENRAIL_TASK" = implement ] && [ "$GREENRAIL_ATTEMPT" = 1 ]; then
    # Set-up may have rewritten a tracked file that the patch changes too, as pip does with an sdist's egg-info.
    # The list is made first, because `git diff` may lock the index.
    changed=$(git diff --name-only)
    printf '%s\n' "$changed" | while read -r file; do
        if grep -qxF -- "--- a/$file" "$1"; then git checkout --quiet -- "$file"; fi
    done
    git apply --whitespace=nowarn "$1"
fi
