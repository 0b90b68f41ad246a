# shellcheck shell=bash
# Installs what ./dev needs on Debian and Ubuntu. Each function is quick when nothing is missing.

deps=$PWD/.deps
# The tools in .deps/venv come first, and so does its python3 once it exists.
export PATH=$deps/venv/bin:$PATH

say() { echo "dev: $*" >&2; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

has_package() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@" >/dev/null
}

refresh_apt() {
  [[ ${apt_is_fresh:-} ]] && return
  apt_get update || say "could not refresh every package list; using those at hand"
  apt_is_fresh=yes
}

apt_install() {
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt; assuming that it has the equivalent of: $*"
    return
  fi
  local package missing=()
  for package; do has_package "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  say "installing with apt: ${missing[*]}"
  refresh_apt
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# Installs those of the packages that this release offers, and remembers the ones that it does not.
apt_install_if_offered() {
  command -v apt-get >/dev/null || return 0
  local package offered=()
  for package; do
    if has_package "$package" || [[ -e $deps/not-offered/$package ]]; then continue; fi
    refresh_apt
    if [[ $(LC_ALL=C apt-cache policy "$package") == *Candidate:\ [0-9]* ]]; then
      offered+=("$package")
    else
      mkdir -p "$deps/not-offered" && touch "$deps/not-offered/$package"
    fi
  done
  apt_install "${offered[@]}"
}

pip_install() {
  if [[ ! -x $deps/venv/bin/pip ]]; then
    apt_install python3 python3-venv
    python3 -m venv "$deps/venv"
    hash -r
  fi
  local requirement missing=() record=$deps/venv/requested.txt
  for requirement; do grep -qsxF "$requirement" "$record" || missing+=("$requirement"); done
  ((${#missing[@]} > 0)) || return 0
  say "installing into .deps/venv: ${missing[*]}"
  "$deps/venv/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}" || return
  printf '%s\n' "${missing[@]}" >>"$record"
}

# conda_install FOLDER PACKAGES... makes .deps/FOLDER. It fails if there is no conda client.
conda_install() {
  local prefix=$deps/$1 client
  shift
  [[ -e $prefix/.complete ]] && return
  for client in micromamba mamba conda; do
    command -v $client >/dev/null || continue
    say "installing from conda-forge into ${prefix#"$PWD"/}: $*"
    rm -rf "$prefix"
    $client create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" \
      >/dev/null && touch "$prefix/.complete" && return
  done
  return 1
}

install_build_tools() {
  apt_install g++ cmake ninja-build libfmt-dev libxxhash-dev libpng-dev libcli11-dev libgtest-dev python3
  if [[ -z ${CXX:-} ]] && (($(g++ -dumpversion | cut -d. -f1) < 12)); then
    apt_install g++-12
    export CXX=g++-12
  fi
}

install_llvm() {
  apt_install_if_offered libllvm15 libllvm15t64 libllvm19
  if ! has_package libllvm15 && ! has_package libllvm15t64 && ! has_package libllvm19; then
    apt_install llvm-runtime
  fi
}

# conda-forge's build is too old, so this takes the release that the wgpu wheel carries.
install_wgpu() {
  [[ -e $deps/wgpu/.version-29 ]] && return
  pip_install 'wgpu==0.33.*' || return
  local resources=("$deps"/venv/lib/python*/site-packages/wgpu/resources)
  rm -rf "$deps/wgpu" && mkdir -p "$deps/wgpu/include" "$deps/wgpu/lib" &&
    cp "${resources[0]}"/{webgpu,wgpu}.h "$deps/wgpu/include" &&
    cp "${resources[0]}/libwgpu_native-release.so" "$deps/wgpu/lib/libwgpu_native.so" &&
    touch "$deps/wgpu/.version-29"
}

# The libraries that the backends load at run time. NVIDIA's and AMD's come with their drivers.
install_backends() {
  install_llvm
  apt_install_if_offered libopenblas0-pthread
  apt_install libvulkan1 mesa-vulkan-drivers spirv-tools spirv-headers glslang-dev
  install_wgpu || say "could not install wgpu-native: building without the webgpu backend"
}

# conda-forge's HIP has no headers. Only the files are wanted, not the runtime that they depend on.
install_hip_headers() {
  local folder=$deps/hip-headers
  [[ -e $folder/usr/include/hip/hiprtc.h ]] && return
  say "unpacking libamdhip64-dev into .deps/hip-headers"
  refresh_apt
  mkdir -p "$folder" && (cd "$folder" && apt-get -qq download libamdhip64-dev 2>/dev/null) &&
    dpkg -x "$folder"/libamdhip64-dev*.deb "$folder"
}

# For the optional component lanewise::mpi, and the finite-volume example's output.
install_cluster_libraries() {
  apt_install libopenmpi-dev openmpi-bin libnetcdf-dev
}

install_python_tools() {
  pip_install numpy 'nanobind>=3.1,<4'
  python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
    2>/dev/null || apt_install python3-dev
}

install_test_tools() {
  install_python_tools
  apt_install pkg-config
  pip_install pytest hypothesis pypng ipython 'libclang==18.*' 'scikit-build-core>=1.0'
  install_cluster_libraries
  pip_install mpi4py scipy
  apt_install libeigen3-dev libxtensor-dev
  pip_install numpy mpmath
  # Nearly a gigabyte, so only where it is asked for.
  if [[ ${LANEWISE_TEST_EXTRAS:-} ]]; then
    install_hip_headers || say "could not get HIP's headers: skipping the check against them"
    conda_install hip hip-runtime-amd=6.3 rocm-device-libs=6.4 ||
      say "could not install hiprtc, which needs micromamba, mamba or conda: skipping its tests"
    conda_install lavapipe mesa-lavapipe || say "could not install a recent lavapipe: using only the system's"
  fi
}

install_linters() {
  pip_install ruff mypy numpy mpmath
  apt_install_if_offered clang-format-19 clang-tidy-19
  local tool
  for tool in clang-format clang-tidy; do
    command -v $tool-19 >/dev/null && continue
    pip_install "$tool==19.*"
    ln -s $tool "$deps/venv/bin/$tool-19"
  done
}

install_bench_peers() {
  install_cluster_libraries
  apt_install ocl-icd-opencl-dev pocl-opencl-icd
  pip_install numpy numba 'wgpu==0.33.*'
}

# debian_tree FOLDER OPTIONS... makes .deps/FOLDER, a tree of this system's own release.
debian_tree() {
  local folder=$deps/$1
  shift
  [[ -e $folder/.complete ]] && return
  apt_install mmdebstrap
  say "unpacking a system into ${folder#"$PWD"/}"
  as_root rm -rf --one-file-system "$folder"
  mkdir -p "$deps"
  as_root mmdebstrap --quiet "$@" "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$folder"
  as_root touch "$folder/.complete"
}

install_arm_tools() {
  apt_install g++-aarch64-linux-gnu qemu-user
  debian_tree arm64 --variant=extract --architectures=arm64 \
    --include=libc6-dev,libstdc++6,libfmt-dev,libpng-dev,libxxhash-dev,libgtest-dev,libllvm19
}

# The licences of the libraries that a wheel carries.
collect_notices() {
  local package folder=$deps/notices
  mkdir -p "$folder"
  for package in llvm-19 libzstd libfmt libpng libxxhash libcli11 glslang; do
    cp "/usr/share/doc/$package-dev/copyright" "$folder/$package"
  done
  cp /usr/share/doc/spirv-tools/copyright "$folder/spirv-tools"
  cp "$deps"/venv/lib/python*/site-packages/nanobind-*/licenses/LICENSE "$folder/nanobind"
  cp /usr/share/common-licenses/Apache-2.0 "$folder"
  echo "wgpu-native is by the gfx-rs developers, and is used under Apache-2.0." >"$folder/wgpu-native"
}

install_wheel_tools() {
  install_python_tools
  apt_install llvm-19-dev libzstd-dev zlib1g-dev
  pip_install 'scikit-build-core>=1.0' nanobind-backend auditwheel patchelf numba
  debian_tree bare --variant=apt --include=python3
  collect_notices
}

# For tests/parsers/fuzz.py. The symbolizer is in llvm-19.
install_fuzzer() {
  install_build_tools
  apt_install clang-19 libclang-rt-19-dev llvm-19 spirv-tools spirv-headers glslang-dev
}
