# The tests run this job's script against a stand-in for GitLab. GitLab itself has never run it.
#
# Copy this job into .gitlab-ci.yml, and label-to-draft.sh into .gitlab/. A label starts no pipeline, so add a schedule.
# Set GITLAB_TOKEN and your agent's key as masked, protected variables. The runner needs greenrail, an agent and your
# project's tools on PATH, and must allow user namespaces.
greenrail:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: greenrail
  timeout: 3h
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
    LABEL: greenrail
    MAX_COST: "10"
  script:
    - sh .gitlab/label-to-draft.sh
