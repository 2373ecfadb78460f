# Posts the verdicts of forks and Dependabot, whose own runs have a read-only token.
name: perfgate comment

on:
  workflow_run: # zizmor: ignore[dangerous-triggers] It checks nothing out, and reads one file as data.
    workflows: [perfgate]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      actions: read # For the other run's artifact.
      pull-requests: write # For the comment.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: perfgate-verdict
          merge-multiple: true
          path: ${{ runner.temp }}/verdict
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/perfgate/host@main
        with:
          mode: comment
          folder: ${{ runner.temp }}/verdict
