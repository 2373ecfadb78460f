name: Stand-in for actions/upload-artifact
description: Copies one file to the test's folder of artifacts.
inputs:
  name: { description: The artifact }
  path: { description: The file }
  if-no-files-found: { description: error or ignore }
outputs:
  artifact-url:
    description: Where it would be.
    value: ${{ steps.copy.outputs.address }}
runs:
  using: composite
  steps:
    - id: copy
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        FILE: ${{ inputs.path }}
        IF_MISSING: ${{ inputs.if-no-files-found }}
      run: |
        if [ ! -e "$FILE" ] && [ "$IF_MISSING" = ignore ]; then exit; fi
        mkdir -p "$STAND_IN_ARTIFACTS/$NAME"
        cp "$FILE" "$STAND_IN_ARTIFACTS/$NAME"
        echo "address=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/artifacts/1" >> "$GITHUB_OUTPUT"
