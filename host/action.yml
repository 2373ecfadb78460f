name: perfgate on the runner
description: Benchmarks only what a change can affect, with the job's own toolchains.
branding:
  icon: activity
  color: green

inputs:
  mode:
    description: check, plan, run, report, profile, comment, link, changes or bisect.
    default: check
  token:
    description: Reads labels, posts the verdict, and fetches and pushes the store.
    default: ${{ github.token }}
  config:
    description: The config file, if it is not perfgate.toml or pyproject.toml. Its rules are read from base.
    default: ""
  working-directory:
    description: The project's folder, if the clone or its config lies in a sub-folder of the workspace.
    default: ""
  base:
    description: A commit, tag or branch to compare with, in place of the one that the event implies.
    default: ""
  shards:
    description: For plan, the most shards to split the benchmarks among.
    default: "1"
  shard:
    description: For run, which shard of the plan to measure.
    default: ""
  job-results:
    description: For report, the results of the jobs that it needs. Any but success or skipped is an error.
    default: ""
  folder:
    description: Where the plan, the results and the verdict are kept, relative to the workspace.
    default: perfgate-out
  comment:
    description: auto, always or never. auto posts only when something was measured or needs attention.
    default: auto
  summary:
    description: false leaves out the job summary and the annotations, for a step whose verdict a later one repeats.
    default: "true"
  page-url:
    description: For link, the artifact-url of the step that uploaded perfgate.html.
    default: ""
  comment-author:
    description: The login that the token posts as, if it is not a bot.
    default: ""
  name:
    description: Tells the comments of several gates in one repository apart.
    default: gate
  status:
    description: A name for a commit status. Empty posts none.
    default: ""
  accept-label:
    description: The label that accepts the slowdown on show.
    default: perfgate:accept
  full-label:
    description: The label that forces every benchmark to run.
    default: perfgate:full
  accept-drift:
    description: In a full run on the default branch, true makes head the baseline of what regressed.
    default: "false"
  issues:
    description: In a full run on the default branch, true files one issue for each event in the history, and regressions only for those with a regression. Needs the permission to write issues.
    default: "false"
  bisect-budget:
    description: In a full check on the default branch, and for bisect, how long to go on bisecting new events. 0 bisects none.
    default: 20m

outputs:
  run:
    description: "'true' if benchmarks are due or were run, else 'false'."
    value: ${{ steps.perfgate.outputs.run }}
  matrix:
    description: The shards, as JSON for strategy.matrix.
    value: ${{ steps.perfgate.outputs.matrix }}
  verdict:
    description: pass, fail, inconclusive, error or pending.
    value: ${{ steps.perfgate.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: perfgate
      name: perfgate
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/start.sh"
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_SHARDS: ${{ inputs.shards }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_JOB_RESULTS: ${{ inputs.job-results }}
        INPUT_FOLDER: ${{ inputs.folder }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_SUMMARY: ${{ inputs.summary }}
        INPUT_BISECT_BUDGET: ${{ inputs.bisect-budget }}
        INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_STATUS: ${{ inputs.status }}
        INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        INPUT_FULL_LABEL: ${{ inputs.full-label }}
        INPUT_PAGE_URL: ${{ inputs.page-url }}
        INPUT_ISSUES: ${{ inputs.issues }}
        INPUT_ACCEPT_DRIFT: ${{ inputs.accept-drift }}
