#!/usr/bin/env bash
# Installs cryptotune into a new environment outside the checkout, then runs first_use.sh on it.
# Usage: install.sh wheel|sdist|git. CONTRIBUTING.md lists the variables that it reads.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022
read -ra installer <<<"${INSTALLER:-pip}"
read -ra offline <<<"${OFFLINE:-}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

build() { .venv/bin/python -m build --quiet --outdir "$scratch" "$@"; }
case ${1:-} in
  wheel) build && package=("$scratch"/*.whl) ;;
  sdist) build --sdist && package=("$scratch"/*.tar.gz) ;;
  git) package=("git+$(.venv/bin/python -c 'import pathlib; print(pathlib.Path.cwd().as_uri())')") ;;
  *) echo "Install from wheel, sdist or git, not '${1:-}'." >&2 && exit 2 ;;
esac
cp constraints.txt tests/install/first_use.sh "$scratch"
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
# shellcheck source=/dev/null
source venv/bin/activate
"${installer[@]}" install --quiet --no-compile --constraint constraints.txt "${package[@]:?}"

mkdir home 'my prices'
user=()
if ((EUID == 0)); then
  chown nobody home 'my prices'
  user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
  if ! "${user[@]}" "$scratch/venv/bin/python" -c ''; then
    echo "The user nobody cannot run ${PYTHON:-python3}. Give another as PYTHON." >&2
    exit 1
  fi
fi

cd 'my prices'
# Only the modules that get used are compiled, once, which costs far less than compiling them all.
"${offline[@]}" "${user[@]}" \
  env -u PYTHONPATH -u PYTHONDONTWRITEBYTECODE -u CRYPTOTUNE_STORE -u RAY_ADDRESS -u RAY_TMPDIR \
  HOME="$scratch/home" PYTHONPYCACHEPREFIX="$scratch/home/bytecode" bash ../first_use.sh
echo "Installed from $1, and it works."
