FROM python:3.13-slim-bookworm

# Debian keeps only the newest git of a release, so a pinned version would soon fail to build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/perfgate
COPY requirements.txt ./
COPY entrypoint.py ./
COPY perfgate perfgate
# Only what every plan and report needs. The rest is installed if a step imports it.
RUN python -m venv --without-pip venv \
    && PIP_NO_CACHE_DIR=1 venv/bin/python -I -B entrypoint.py --install core github

ENV PERFGATE_CONTAINER=1
# No shell in between: dash would drop the inputs that have a hyphen in their name.
ENTRYPOINT ["/opt/perfgate/venv/bin/python", "-I", "/opt/perfgate/entrypoint.py", "--on-demand"]
