FROM python:3.13-slim-bookworm

# Debian keeps only the newest git of a release, so a pinned version would soon fail to build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/perfgate
COPY requirements.txt ./
RUN python -m venv venv \
    && venv/bin/python -m pip install --no-cache-dir --no-compile --only-binary :all: --require-hashes -r requirements.txt
COPY entrypoint.py ./
COPY perfgate perfgate

ENV PERFGATE_CONTAINER=1
# No shell in between: dash would drop the inputs that have a hyphen in their name.
ENTRYPOINT ["/opt/perfgate/venv/bin/python", "-I", "/opt/perfgate/entrypoint.py"]
