# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. All of it talks on standard
# error and leaves standard input alone, since `scripts/run serve` speaks MCP on the other two.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
node_bin=$root/tests/e2e/node_modules/.bin

build_packages=(
  g++ cmake ninja-build libasio-dev libboost-dev libcli11-dev libcurl4-openssl-dev libdtl-dev
  libfmt-dev libgumbo-dev libjose-dev libpq-dev libprotozero-dev libre2-dev libseccomp-dev
  libsodium-dev libspdlog-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libxxhash-dev
  nlohmann-json3-dev)
test_packages=(
  libbenchmark-dev libgmock-dev libgtest-dev bsdextrautils bubblewrap curl dbus-bin dbus-daemon file
  fish gawk gdb gh git gnupg golang-go groff-base iproute2 jq libnotify-bin libpython3.11-testsuite libwrap0
  make mawk neovim openssh-client openssl postgresql procps python3 python3-dbusmock python3-venv
  ripgrep socat strace time tmux tree wget xxd zlib1g-dev zsh)
# shellcheck disable=SC2034 # Other scripts use it.
lint_packages=(clang-format-22 clang-tidy-22 flake8 lua-check shellcheck)

say() { printf '%s\n' "$*" >&2; }

die() {
  say "$0: $*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  [[ -z ${TOOLGATE_NO_INSTALL:-} ]] || return 0
  have apt-get || die "there is no apt here. Install what Debian calls: $*
Then run this again with TOOLGATE_NO_INSTALL=1."

  local installed package missing=() as_root=(env)
  installed=$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null) ||
    true # It fails if it has never seen one of them.
  for package; do
    [[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID == 0)); then
    say "Installing ${missing[*]}"
  else
    have sudo || die "there is no sudo here. As root, run: apt-get install ${missing[*]}"
    say "Installing, with sudo, ${missing[*]}"
    as_root=(sudo env)
  fi

  # The tests make a PostgreSQL cluster of their own, so Debian must not create and start one.
  local no_cluster=/etc/postgresql-common/createcluster.d/toolgate-tests.conf status=0
  if [[ " ${missing[*]} " == *' postgresql '* ]]; then
    echo 'create_main_cluster = false' | "${as_root[@]}" install -D -m 644 /dev/stdin "$no_cluster"
  fi
  local apt=("${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get -qq)
  "${apt[@]}" update </dev/null >&2 || say "Going on with the package lists as they are."
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null >/dev/null ||
    status=$?
  [[ ! -e $no_cluster ]] || "${as_root[@]}" rm "$no_cluster"
  ((status == 0)) || die "could not install ${missing[*]}"
}

need_build_packages() { need_packages "${build_packages[@]}"; }

need_test_packages() { need_packages "${build_packages[@]}" "${test_packages[@]}"; }

# need_npm_packages FOLDER: installs what its package-lock.json pins.
need_npm_packages() {
  have node || need_packages nodejs
  have npm || need_packages npm
  local folder=$root/$1
  if ! cmp -s "$folder/package-lock.json" "$folder/node_modules/.installed"; then
    say "Installing the npm packages that $1/package-lock.json pins"
    (cd "$folder" && npm ci --loglevel=error) </dev/null >&2
    cp "$folder/package-lock.json" "$folder/node_modules/.installed"
  fi
}

# Installs the pinned MCP servers, the SDK and ESLint, and puts their programs on the PATH.
need_node_modules() {
  need_npm_packages tests/e2e
  PATH=$node_bin:$PATH
}

# need_from_conda FOLDER PROGRAM PACKAGE: without micromamba it installs nothing, and the tests
# that need it are skipped.
need_from_conda() {
  if [[ ! -x $root/$1/bin/$2 && -z ${TOOLGATE_NO_INSTALL:-} ]] && have micromamba; then
    say "Installing $3 from conda-forge into $1"
    micromamba create --yes --quiet --prefix "$root/$1" --channel conda-forge "$3" </dev/null >&2
  fi
}

# need_node VERSION: if the PATH has an older one, puts Node 22 in build-node.
need_node() {
  (($(node -p 'parseInt(process.versions.node)') >= $1)) || need_from_conda build-node node nodejs=22
}

# Installs the official conformance suite and inspector.
need_official_clients() {
  need_npm_packages tests/e2e/official
  need_node 22
}

# Installs the agent CLIs. Only Gemini CLI needs a newer Node.
need_agent_clis() {
  need_packages bubblewrap git iproute2 ripgrep tmux
  need_npm_packages tests/e2e/agents
  need_node 20
}

# need_server PROGRAM PACKAGE: puts it on the PATH. Installing Debian's package would start the
# server, now and at every boot, so a missing one is only unpacked, into the build folder.
need_server() {
  local folder=$root/build/$1
  PATH=$PATH:/usr/sbin:$folder/usr/sbin:$folder/usr/bin
  have "$1" && return
  [[ -z ${TOOLGATE_NO_INSTALL:-} ]] || die "there is no $1 here"
  say "Unpacking Debian's $2 into build/$1"
  mkdir -p "$folder"
  (cd "$folder" && apt-get -qq download "$2" && dpkg-deb --extract "$2"_*.deb .) </dev/null >&2 ||
    die "could not download $2. As root, run: apt-get update"
}

# mirror LABEL: where this machine's apt gets that archive.
mirror() {
  # shellcheck disable=SC2016 # It is apt that expands it.
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# unpack_from [--with-needs] RELEASE[:ARCHITECTURE] FOLDER PACKAGE...: of another Debian, unless the
# folder is there.
unpack_from() (
  local get=(download)
  if [[ $1 == --with-needs ]]; then get=(install --yes --download-only --no-install-recommends) && shift; fi
  [[ ! -d $2 ]] || exit 0
  say "Unpacking ${*:3} of Debian's $1"
  make_scratch
  mkdir -p "$scratch"/{lists/partial,parts,files} "$(dirname "$2")"
  local keys=/usr/share/keyrings/debian-archive-keyring.gpg package architecture=${1#*:}
  [[ $1 == *:* ]] || architecture=$(dpkg --print-architecture)
  echo "deb [signed-by=$keys] $(mirror Debian) ${1%:*} main" >"$scratch/list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/list" -o "Dir::Cache=$scratch"
    -o "Dir::Etc::SourceParts=$scratch/parts" -o "Dir::State::Lists=$scratch/lists"
    -o "Dir::Cache::Archives=$scratch" -o Dir::State::status=/dev/null -o Debug::NoLocking=true
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o APT::Sandbox::User=root)
  { cd "$scratch" && "${apt[@]}" update && "${apt[@]}" "${get[@]}" "${@:3}"; } </dev/null >&2 ||
    die "could not download ${*:3} of Debian's $1"
  for package in ./*.deb; do dpkg-deb --extract "$package" files; done
  # A link to an absolute path would lead to this machine's own file.
  find files -lname '/*' | while read -r link; do
    ln --symbolic --relative --force --no-dereference "files$(readlink "$link")" "$link"
  done
  mv files "$2"
)

# All that stands around a team's gateway.
need_team_parts() {
  need_packages chromium postgresql
  need_server nginx nginx
  need_npm_packages tests/e2e/team
}

# And all that watches one.
need_team_monitors() {
  need_server prometheus prometheus
  need_from_conda build-otel otel-tui otel-tui=0.7.1
  PATH=$PATH:$root/build-otel/bin
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  local folder=$root/$1 output
  shift
  output=$(CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$folder" "$@" 2>&1 </dev/null) ||
    die "CMake failed:"$'\n'"$output"
}

# compile FOLDER TARGET...
compile() {
  cmake --build "$root/$1" --parallel "$(nproc)" --target "${@:2}" </dev/null |
    sed --unbuffered '/Re-checking globbed/d; /no work to do/d' >&2
}

# Builds the program for arm64, in build-arm64.
cross_build() {
  need_build_packages
  need_packages g++-aarch64-linux-gnu qemu-user
  unpack_from bookworm:arm64 "$root/build-arm64/libraries" libcurl4-openssl-dev libgumbo-dev \
    libre2-dev libseccomp-dev libsodium-dev libsqlite3-dev libssl-dev
  configure build-arm64 --toolchain "$root/cmake/Arm64.cmake"
  compile build-arm64 toolgate
}

# run_unit_tests FOLDER
run_unit_tests() {
  ctest --test-dir "$root/$1" --parallel "$(nproc)" --progress --output-on-failure --no-tests=error
}

# run_end_to_end FILE_OR_FOLDER...: each is named from tests/e2e.
run_end_to_end() {
  local files
  need_server sshd openssh-server
  if [[ " $* " == *' team'* ]]; then need_team_parts && need_team_monitors; fi
  mapfile -t files < <(cd "$root/tests/e2e" &&
    find "$@" -name node_modules -prune -o -name '*.test.mjs' -print | sort)
  npm --prefix "$root/tests/e2e" --silent test -- "${files[@]}"
}

# Sets `scratch` to a new folder that is removed when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}
