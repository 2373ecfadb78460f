name: perfgate
description: Decides which benchmarks a change can affect, and reports the verdict.
branding:
  icon: activity
  color: green

inputs:
  mode:
    description: plan, report, check, comment, link or changes.
    default: plan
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

outputs:
  run:
    description: "'true' if benchmarks are due or were run, else 'false'."
  matrix:
    description: The shards, as JSON for strategy.matrix.
  verdict:
    description: pass, fail, inconclusive, error or pending.

runs:
  using: docker
  image: Dockerfile
