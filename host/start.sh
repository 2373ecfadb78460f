#!/usr/bin/env bash
# Gives perfgate an environment apart from the job's own, once a job, and starts the action in it.
set -euo pipefail

source=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
home="${RUNNER_TEMP:?}/perfgate-$(cksum <"$source/requirements.txt" | cut -d' ' -f1)"

# The job's own Python may be too old, or one for which there are no wheels: PyPy, or a free-threaded build.
make_environment='
import importlib.util, sys, sysconfig, venv
is_plain = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
has_pip = importlib.util.find_spec("pip") or importlib.util.find_spec("ensurepip")
if not (is_plain and has_pip and sys.version_info >= (3, 11)):
    sys.exit(1)
venv.create(sys.argv[1], symlinks=True, clear=True)
'

if [[ ! -e "$home/made" ]]; then
  for python in python3 python3.{11..15} /usr/bin/python3 "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python3; do
    if "$python" -I -c "$make_environment" "$home" 2>/dev/null; then
      touch "$home/made"
      break
    fi
  done
fi
if [[ ! -e "$home/made" ]]; then
  echo "::error title=perfgate::perfgate needs CPython 3.11 or later, with pip and not free-threaded. Add actions/setup-python before it."
  printf 'run=true\nverdict=error\n' >>"${GITHUB_OUTPUT:-/dev/null}"
  exit 2
fi

exec "$home/bin/python" -I "$source/entrypoint.py" --on-demand
