name: perfgate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept-drift:
        description: Accept the present speed as the new baseline
        type: boolean
        default: false

permissions: {}

jobs:
  perfgate: # Mark "perfgate / gate" as required.
    uses: OWNER/perfgate/.github/workflows/gate.yml@main
    permissions:
      contents: write # No job that runs code under review gets these.
      pull-requests: write # For the comment.
      statuses: write # For the optional commit status.
    with:
      shards: 3
      accept-drift: ${{ inputs.accept-drift || false }}
      python-version: "3.13"
      setup: python -m pip install --editable .
