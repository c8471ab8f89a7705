#!/bin/sh
# greenrail puts this first on PATH inside its sandbox. macOS allows no sandbox within another, so SwiftPM has to do
# without its own. It has a flag for that, and no variable or setting.
swift=$(PATH=${PATH#*"${0%/*}":} && command -v swift) || {
    echo "swift: command not found" >&2
    exit 127
}
case ${1-} in
build | package | run | test)
    subcommand=$1
    shift
    exec "$swift" "$subcommand" --disable-sandbox "$@"
    ;;
*) exec "$swift" "$@" ;;
esac
