#!/bin/sh
# Installs the Debian packages that the given make goals need and this machine lacks.
# Usage: sh ext/packaging/setup.sh [goal ...]
set -eu

build='make gcc libc6-dev libsqlite3-dev liblapacke-dev libopenblas-pthread-dev sqlite3'
tests='libcmocka-dev'
peers='python3 python3-numpy python3-scipy python3-sklearn python3-threadpoolctl'
dask='python3 python3-numpy python3-threadpoolctl python3-distributed'

list_packages() {
  # A makefile names a goal's further packages in a line "# Packages for GOAL...: ...".
  sed -En "s/^# Packages for (.* )?$1( .*)?: //p" tests/*/*.mk
  case $1 in
  test-clients) echo "$dask r-cran-rsqlite r-cran-mass" ;;
  test-python) echo "$dask" ;;
  test-r) echo r-cran-rsqlite r-cran-mass ;;
  test-packages) echo git python3-pip python3-pandas python3-ipython ;;
  packages-windows) echo mingw-w64-common python3 ;;
  test-windows) echo "$tests wine wine64 xz-utils" ;;
  test-install) echo dpkg-dev python3 ;;
  test-clang | lint-clang) echo "$tests clang-22" ;;
  test-aarch64) echo qemu-user ;;
  test* | sanitize*) echo "$tests" ;;
  fuzz*) echo clang-22 libclang-rt-22-dev ;;
  coverage) echo "$tests gcovr" ;;
  lint*) echo "$tests $peers $dask clang-22 clang-format-22 clang-tidy-22 flake8 mypy shellcheck" ;;
  stud* | bench*) echo "$peers" ;;
  wheel | sdist | packages-aarch64) echo python3 ;;
  deb) echo dpkg-dev ;;
  esac
}

is_installed() {
  dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

run_as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

required_packages=$({
  echo "$build"
  for goal; do list_packages "$goal"; done
} | xargs -n 1 | sort -u | xargs)

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Install its equivalents of these Debian packages:"
  echo "  $required_packages"
  exit 0
fi

set --
for package in $required_packages; do
  is_installed "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

echo "Installing $*"
run_as_root apt-get update -qq
run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
