# An issue for each new event, and the dashboard on GitHub Pages. Set the Pages source to GitHub Actions.
name: perfgate history

on:
  schedule:
    - cron: "17 5 * * *" # After the gate's full run.
  workflow_dispatch:

permissions: {}

concurrency:
  group: perfgate-history

jobs:
  issues:
    runs-on: ubuntu-latest
    permissions:
      contents: write # The history notes what was reported.
      issues: write # To file them.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/perfgate/host@main
        with:
          mode: changes
          issues: regressions

  dashboard:
    needs: issues
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      contents: read
      pages: write # To publish.
      id-token: write # Pages checks where a deployment comes from.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install git+https://github.com/OWNER/perfgate@main
      - run: gh auth setup-git && perfgate history pull
        env:
          GH_TOKEN: ${{ github.token }}
      - run: perfgate dashboard -o "$RUNNER_TEMP/site"
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: ${{ runner.temp }}/site
      - uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
