name: Stand-in for actions/checkout
description: A depth-1 clone of the test's remote, or a copy of perfgate.
inputs:
  path: { description: Where perfgate goes, default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        TARGET: ${{ inputs.path }}
      run: |
        if [ -n "$TARGET" ]; then cp -r "$STAND_IN_ACTION" "$TARGET"; exit; fi
        git init -q .
        git remote add origin "$STAND_IN_REMOTE"
        git fetch -q --depth=1 origin "$SHA_REF"
        git checkout -q --detach "$SHA_REF"
