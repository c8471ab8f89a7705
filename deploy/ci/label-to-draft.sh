#!/bin/sh
# Turns each open issue that has the label $LABEL into a draft pull request, in GitHub Actions or GitLab CI.
# Run it in a full clone of the default branch, with greenrail and an agent on PATH, and the forge's token in GH_TOKEN
# or GITLAB_TOKEN. $MAX_COST caps all the runs together. $AGENT and $MODEL are optional.
set -eu

if [ -n "${GITLAB_CI:-}" ]; then
    : "${GITLAB_TOKEN:?add a masked CI/CD variable with a token that has the api scope}"
    login="echo username=oauth2; echo password=\$GITLAB_TOKEN"
    server=$CI_SERVER_URL
    # The runner detaches HEAD, and puts a token that cannot push into the remote's address, where agents could read it.
    git checkout --quiet -B "$CI_COMMIT_BRANCH"
    git remote set-url origin "$CI_PROJECT_URL.git"
else
    : "${GH_TOKEN:?give the action a token that may write contents, issues and pull requests}"
    login="echo username=x-access-token; echo password=\$GH_TOKEN"
    server=$GITHUB_SERVER_URL
fi
# The helper names the variable and does not hold the token, so an agent that reads git's settings learns nothing.
git config "credential.$server.helper" "!f() { $login; }; f"
git config user.name >/dev/null || git config user.name greenrail
git config user.email >/dev/null || git config user.email greenrail@example.invalid

# Whoever can change the default branch can change this job too.
greenrail trust

status=0
greenrail backlog --label="${LABEL:-greenrail}" --unlabel --max-cost="${MAX_COST:-10}" \
    ${AGENT:+"--agent=$AGENT"} ${MODEL:+"--model=$MODEL"} || status=$?
# What is verified has been paid for, whatever became of the other issues.
greenrail publish --verified
exit "$status"
