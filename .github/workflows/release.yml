name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions: {}

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # To publish the image.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: The tag is the package's version
        run: grep -qxF "__version__ = \"${GITHUB_REF_NAME#v}\"" perfgate/__init__.py
      - run: docker build --tag perfgate --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - run: python3 examples/in_container.py perfgate
      - name: Publish
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          for tag in "$GITHUB_REF_NAME" "${GITHUB_REF_NAME%%.*}"; do
            docker tag perfgate "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
