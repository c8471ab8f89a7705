#!/bin/bash -p
# Stands first on PATH under the name of an interpreter. It puts back the hook that a command such as
# `PYTHONPATH=src pytest` has dropped, and becomes the real program.

greenrail_hooks=${0%/shims/*}
if [[ -z $GREENRAIL_IN_TEST && ${0##*/} == node ]]; then
    greenrail_option=--require=$greenrail_hooks/node_modules/greenrail/preload.cjs
    [[ $NODE_OPTIONS == *"$greenrail_option"* ]] || export NODE_OPTIONS=$greenrail_option${NODE_OPTIONS:+ $NODE_OPTIONS}
elif [[ -z $GREENRAIL_IN_TEST && $PYTHONPATH != *"$greenrail_hooks/python"* ]]; then
    export PYTHONPATH=$greenrail_hooks/python${PYTHONPATH:+:$PYTHONPATH}
    unset GREENRAIL_HAD_NO_PYTHONPATH
fi

greenrail_path=:$PATH:
while [[ $greenrail_path == *":${0%/*}:"* ]]; do greenrail_path=${greenrail_path/":${0%/*}:"/:}; done
greenrail_path=${greenrail_path#:}
greenrail_path=${greenrail_path%:}
# A version manager that looks for the system's program comes back here. The second time, it must not find this script.
[[ $GREENRAIL_SHIM != "$$" ]] || PATH=$greenrail_path
export GREENRAIL_SHIM=$$
greenrail_program=$(PATH=$greenrail_path type -P "${0##*/}") || {
    echo "${0##*/}: command not found" >&2
    exit 127
}
exec "$greenrail_program" "$@"
