# The gate on several machines. Call it from a job named perfgate, and require "perfgate / gate".
name: perfgate, sharded

on:
  workflow_call:
    inputs:
      runs-on:
        description: The label of the runners that measure.
        type: string
        default: ubuntu-latest
      gate-runs-on:
        description: The label of the runners that plan and report.
        type: string
        default: ubuntu-latest
      python-version:
        description: A Python to install where benchmarks run. Empty keeps the runner's.
        type: string
        default: ""
      setup:
        description: Shell commands that install what the benchmarks need.
        type: string
        default: ""
      shards:
        description: The most machines to measure on.
        type: number
        default: 4
      config:
        description: The config file, if it is not perfgate.toml or pyproject.toml.
        type: string
        default: ""
      working-directory:
        description: The project's folder, if its config lies in a sub-folder of the repository.
        type: string
        default: ""
      issues:
        description: In a full run, true or regressions files an issue for each new event. Grant the permission to write issues.
        type: string
        default: "false"
      bisect-budget:
        description: After a full run, how long to go on bisecting new events. 0 bisects none.
        type: string
        default: 20m
      status:
        description: A name for a commit status. Empty posts none.
        type: string
        default: ""
      accept-drift:
        description: In a full run, makes head the baseline of what regressed.
        type: boolean
        default: false
      action-repository:
        description: The repository of perfgate. Needed where the server does not tell a workflow its origin.
        type: string
        default: ""
      action-ref:
        description: The commit or tag of action-repository.
        type: string
        default: ""
    outputs:
      verdict:
        description: pass, fail, inconclusive or error.
        value: ${{ jobs.gate.outputs.verdict }}

jobs:
  plan:
    if: ${{ !github.event.pull_request.merged }}
    runs-on: ${{ inputs.gate-runs-on }}
    permissions:
      contents: read
      pull-requests: read # For the labels.
    outputs:
      run: ${{ steps.plan.outputs.run }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Never empty: that would check out the caller's own code, and run it as perfgate.
          repository: ${{ inputs.action-repository || fromJSON(toJSON(job)).workflow_repository || 'set action-repository' }}
          ref: ${{ inputs.action-ref || fromJSON(toJSON(job)).workflow_sha }}
          path: .perfgate-action
          persist-credentials: false
      - id: plan
        uses: ./.perfgate-action/host
        with:
          mode: plan
          working-directory: ${{ inputs.working-directory }}
          config: ${{ inputs.config }}
          shards: ${{ inputs.shards }}
          comment: never
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: perfgate-plan
          path: perfgate-out/plan.json
          if-no-files-found: ignore
          overwrite: true

  run:
    needs: plan
    if: needs.plan.outputs.run == 'true'
    runs-on: ${{ inputs.runs-on }}
    permissions:
      contents: read # The project's code runs here, so nothing more.
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix || '{"shard":[0]}') }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Never empty: that would check out the caller's own code, and run it as perfgate.
          repository: ${{ inputs.action-repository || fromJSON(toJSON(job)).workflow_repository || 'set action-repository' }}
          ref: ${{ inputs.action-ref || fromJSON(toJSON(job)).workflow_sha }}
          path: .perfgate-action
          persist-credentials: false
      - if: inputs.python-version != ''
        uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ inputs.python-version }}
      - if: inputs.setup != ''
        run: bash -e -o pipefail -c "$SETUP"
        working-directory: ${{ inputs.working-directory || '.' }}
        env:
          SETUP: ${{ inputs.setup }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: perfgate-plan
          path: perfgate-out
      - uses: ./.perfgate-action/host
        with:
          mode: run
          working-directory: ${{ inputs.working-directory }}
          shard: ${{ matrix.shard }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: perfgate-results-${{ matrix.shard }}
          path: perfgate-out/results-${{ matrix.shard }}.json
          if-no-files-found: error
          overwrite: true

  gate:
    needs: [plan, run]
    if: always() && !github.event.pull_request.merged # A skipped job would count as passed.
    runs-on: ${{ inputs.gate-runs-on }}
    permissions:
      contents: write # Runs on the default branch push profiles and history.
      pull-requests: write # For the comment.
      statuses: write # For the optional commit status.
    outputs:
      verdict: ${{ steps.report.outputs.verdict }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Never empty: that would check out the caller's own code, and run it as perfgate.
          repository: ${{ inputs.action-repository || fromJSON(toJSON(job)).workflow_repository || 'set action-repository' }}
          ref: ${{ inputs.action-ref || fromJSON(toJSON(job)).workflow_sha }}
          path: .perfgate-action
          persist-credentials: false
      - name: Drop any files that the commit brought along
        run: rm -rf perfgate-out
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: perfgate-{plan,results-*}
          path: perfgate-out
          merge-multiple: true
      - id: report
        uses: ./.perfgate-action/host
        with:
          mode: report
          config: ${{ inputs.config }}
          working-directory: ${{ inputs.working-directory }}
          accept-drift: ${{ inputs.accept-drift }}
          status: ${{ inputs.status }}
          job-results: ${{ needs.plan.result }} ${{ needs.run.result }}
      - id: page # The flame graphs. There is no file if nothing was measured.
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: perfgate.html
          path: perfgate-out/perfgate.html
          archive: false
          if-no-files-found: ignore
          overwrite: true
      - if: ${{ !cancelled() && steps.page.outputs.artifact-url }}
        uses: ./.perfgate-action/host
        with:
          mode: link
          page-url: ${{ steps.page.outputs.artifact-url }}
      - if: always() && github.event_name == 'pull_request'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: perfgate-verdict
          path: perfgate-out/verdict.json
          if-no-files-found: ignore
          overwrite: true

  # It has the caller's permissions. If it asked to write issues, a caller that grants less could not start.
  history: # zizmor: ignore[excessive-permissions] Only code that has landed runs here.
    needs: gate
    if: >-
      !cancelled() && (inputs.issues != 'false' || inputs.bisect-budget != '0') && (github.event_name == 'schedule'
      || github.event_name == 'workflow_dispatch' && github.ref_name == github.event.repository.default_branch)
    runs-on: ${{ inputs.runs-on }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Never empty: that would check out the caller's own code, and run it as perfgate.
          repository: ${{ inputs.action-repository || fromJSON(toJSON(job)).workflow_repository || 'set action-repository' }}
          ref: ${{ inputs.action-ref || fromJSON(toJSON(job)).workflow_sha }}
          path: .perfgate-action
          persist-credentials: false
      - if: inputs.python-version != ''
        uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ inputs.python-version }}
      - if: inputs.setup != ''
        run: bash -e -o pipefail -c "$SETUP"
        working-directory: ${{ inputs.working-directory || '.' }}
        env:
          SETUP: ${{ inputs.setup }}
      - uses: ./.perfgate-action/host
        with:
          mode: bisect
          working-directory: ${{ inputs.working-directory }}
          config: ${{ inputs.config }}
          issues: ${{ inputs.issues }}
          bisect-budget: ${{ inputs.bisect-budget }}
