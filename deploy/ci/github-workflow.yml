# Copy this to .github/workflows/greenrail.yml, and put greenrail's repository and a commit of it in `uses`.
name: greenrail

on:
  issues:
    types: [labeled]

permissions:
  contents: write
  issues: write
  pull-requests: write

jobs:
  draft:
    if: github.event.label.name == 'greenrail'
    runs-on: ubuntu-24.04
    # A job takes every issue that has the label, so one that is dropped from the queue loses nothing.
    concurrency: greenrail
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          # Agents can read git's settings.
          persist-credentials: false
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/greenrail/deploy/ci@COMMIT
        with:
          max-cost: "10"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
