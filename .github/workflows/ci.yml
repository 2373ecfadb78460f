name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Put Miniconda on PATH, for the tools that the tests need
        run: echo "$CONDA/condabin" >> "$GITHUB_PATH"
      - run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: action
          persist-credentials: false
      - run: docker run --rm -i hadolint/hadolint:v2.12.0 < action/Dockerfile
      - run: docker build --tag perfgate action
      - name: Run the action on the example, as the runner would start it
        run: python3 action/examples/in_container.py perfgate
