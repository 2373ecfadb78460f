#!/usr/bin/env bash
# Installs perfgate's dependencies apart from the job's own, once a job, and starts the action.
set -euo pipefail

source=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
home="${RUNNER_TEMP:?}/perfgate-$(cksum <"$source/requirements.txt" | cut -d' ' -f1)"

find_python() {
  # The job's own Python may be older than perfgate needs.
  for python in python3 python3.{11..15} /usr/bin/python3 "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python3; do
    if "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}

stop() {
  echo "::error title=perfgate::$1"
  printf 'run=true\nverdict=error\n' >>"${GITHUB_OUTPUT:-/dev/null}"
  exit 2
}

if [[ ! -e "$home/installed" ]]; then
  python=$(find_python) || stop "perfgate needs Python 3.11 or later, with venv. Add actions/setup-python before it."
  "$python" -I -m venv "$home"
  "$home/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-compile --only-binary :all: \
    --require-hashes -r "$source/requirements.txt" || stop "perfgate's dependencies could not be installed."
  touch "$home/installed"
fi

exec "$home/bin/python" -I "$source/entrypoint.py"
