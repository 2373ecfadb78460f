name: Stand-in for actions/setup-python
description: Keeps this machine's Python.
runs:
  using: composite
  steps:
    - shell: bash
      run: python3 --version
