#!/bin/sh
# main-job.sh GREENRAIL GIT: what an installed greenrail has to do in an empty home. Its agents are scripts.
set -eu

/bin/mkdir bin shop tmp
/bin/ln -s "$1" "$2" /bin/sh bin/
export PATH="$HOME/bin" TMPDIR="$HOME/tmp" GIT_CONFIG_NOSYSTEM=1
git config --global user.name Tester
git config --global user.email tester@example.com

greenrail --version
greenrail demo >demo.log 2>&1 || { /bin/cat demo.log; exit 1; }

/bin/mkdir -p .config/greenrail
/bin/cat >.config/greenrail/config.toml <<'END'
[agents.scripted]
kind = "command"
command = ["sh", "-c", "echo total=42 >total.sh"]
END

cd shop
echo total=41 >total.sh
# shellcheck disable=SC2016
echo '. ./total.sh; test "$total" = 42' >test.sh
git init --quiet --template=
git add .
git commit --quiet --message Start
if sh test.sh; then exit 1; fi

greenrail run "Fix the failing test" --planner single --check "sh test.sh"
greenrail land
sh test.sh
test -z "$(git status --porcelain)"
