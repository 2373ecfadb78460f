name: Stand-in for actions/download-artifact
description: Copies artifacts from the test's folder into one folder.
inputs:
  name: { description: One artifact, default: "" }
  pattern: { description: Any number of them, default: "" }
  path: { description: The folder }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        WANTED: ${{ inputs.name || inputs.pattern }}
        FOLDER: ${{ inputs.path }}
      run: |
        mkdir -p "$FOLDER"
        # The inner shell expands the pattern's braces.
        bash -O nullglob -c "for file in \"\$0\"/$WANTED/*; do cp \"\$file\" \"\$1\"; done" "$STAND_IN_ARTIFACTS" "$FOLDER"
