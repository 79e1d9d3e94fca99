# shellcheck shell=bash disable=SC2034  # ./dev uses these lists
# What ./dev installs, and how it finds each package's name on this release of Debian or Ubuntu.

# Where the names differ between releases, bars separate them. The first one that is installed, or
# else the first one that apt can install, is taken. NAME@VERSION needs at least that version.
build_packages=(g++ cmake ninja-build ccache pkg-config esbuild valgrind
  libarchive-dev libbabeltrace2-dev 'libboost-dev@1.81|libboost1.83-dev|libboost1.81-dev' libxml2-dev zlib1g-dev
  libcli11-dev libdw-dev libelf-dev libfmt-dev libipt-dev libmd-dev libpfm4-dev libprotozero-dev libsnappy-dev
  libseccomp-dev libxxhash-dev libzstd-dev libzydis-dev@4 nlohmann-json3-dev libcairo2-dev fonts-dejavu-core)
test_packages=(libgtest-dev clang libclang-rt-dev lld libpapi-dev libprotobuf-dev
  "linux-perf|linux-tools-$(uname -r)|linux-tools-generic"
  babeltrace2 golang-github-google-pprof-dev 'liblttng-ust1t64|liblttng-ust1' lttng-tools trace-cmd
  libopenmpi-dev openmpi-bin make protobuf-compiler python3 python3-numpy python3-pytest zstd
  dwz gfortran libgoogle-perftools-dev libjemalloc-dev libmimalloc-dev llvm rustc)
browser_packages=('chromium|chromium-browser' 'firefox-esr|firefox')
packaging_packages=(dpkg-dev file)
lint_packages=(clang-format clang-tidy flake8 git mypy shellcheck)
bench_packages=(gzip libxml2-utils sqlite3 uftrace)

installed_version() {
  dpkg-query -W -f='${db:Status-Status} ${Version}\n' "$1" 2>/dev/null | sed -n '1s/^installed //p'
}

# A name that apt knows only because another package mentions it has no candidate.
candidate_version() {
  LC_ALL=C apt-cache -o APT::Cmd::Pattern-Only=true policy "$1" 2>/dev/null |
    sed -n '/(none)/d; s/^ *Candidate: //p'
}

# first_with VERSION_COMMAND NAMES prints the first of the names whose version is new enough.
first_with() {
  local choices choice version
  IFS='|' read -ra choices <<<"$2"
  for choice in "${choices[@]}"; do
    version=$("$1" "${choice%@*}")
    [[ -n $version ]] || continue
    if [[ $choice != *@* ]] || dpkg --compare-versions "$version" ge "${choice#*@}"; then
      echo "${choice%@*}"
      return
    fi
  done
  return 1
}

# One entry of the lists in words, such as "libzydis-dev 4 or later".
in_words() { sed -E 's/@([^|]*)/ \1 or later/g; s/\|/, or /g' <<<"$1"; }

install_missing() {
  local wanted name missing=() names=() unavailable=() as_root=()
  if ! has apt-get; then
    say "There is no apt here. Install your system's equivalents of these, if you have not:"
    echo "${@%%[|@]*}" >&2
    return
  fi
  for wanted in "$@"; do
    first_with installed_version "$wanted" >/dev/null || missing+=("$wanted")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    has sudo || {
      for wanted in "${missing[@]}"; do
        names+=("$(first_with candidate_version "$wanted" || echo "${wanted%%[|@]*}")")
      done
      echo "Installing needs root, and there is no sudo. As root, run: apt-get install ${names[*]}" >&2
      exit 1
    }
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update || echo "Going on with the package lists that could be fetched." >&2
  for wanted in "${missing[@]}"; do
    if name=$(first_with candidate_version "$wanted"); then names+=("$name"); else unavailable+=("$wanted"); fi
  done
  # The user may have built a library that the system lacks. If not, CMake says what is missing.
  for wanted in "${unavailable[@]}"; do
    say "apt cannot install $(in_words "$wanted"). Going on, in case you have it from elsewhere."
  done
  ((${#names[@]} > 0)) || return 0
  say "Installing with apt: ${names[*]}"
  "${apt[@]}" install -y --no-install-recommends "${names[@]}" >/dev/null
}
