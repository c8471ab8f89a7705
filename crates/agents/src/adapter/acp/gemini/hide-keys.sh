# shellcheck shell=bash disable=SC1090,SC2086
# Bash reads this before each of Gemini CLI's commands. It then hands over to the user's own BASH_ENV, if there is one.
unset $GREENRAIL_HIDDEN
export BASH_ENV=$GREENRAIL_BASH_ENV
if [ -n "$BASH_ENV" ]; then . "$BASH_ENV"; fi
