"""./dev finds each package under the name that the system has for it, and CMake refuses old libraries."""

import os
import subprocess

import pytest

# What apt can install. A version of None is a name that apt knows only because another package mentions it.
SYSTEMS = {
    "debian-12": {"libboost-dev": "1.74.0", "libboost1.81-dev": "1.81.0", "linux-perf": "6.1", "liblttng-ust1": "2"},
    "debian-13": {"libboost-dev": "1.83.0.2", "libboost1.81-dev": None, "linux-perf": "6.12", "liblttng-ust1": None,
                  "liblttng-ust1t64": "2"},
    "ubuntu-24.04": {"libboost-dev": "1.83.0.1ubuntu2", "linux-tools-generic": "6.8", "liblttng-ust1t64": "2"},
    "ubuntu-22.04": {"libboost-dev": "1.74.0.3ubuntu7", "linux-tools-generic": "5.15", "liblttng-ust1": "2",
                     "libzydis-dev": "3.2.1-1"}}


@pytest.mark.parametrize("system, expected", [
    ("debian-12", "libboost1.81-dev linux-perf liblttng-ust1"),
    ("debian-13", "libboost-dev linux-perf liblttng-ust1t64"),
    ("ubuntu-24.04", "libboost-dev linux-tools-generic liblttng-ust1t64"),
    ("ubuntu-22.04", "linux-tools-generic liblttng-ust1")])
def test_package_names_follow_the_system(footfall, system, expected):
    if not os.path.exists("/usr/bin/dpkg"):
        pytest.skip("there is no dpkg to compare versions")
    cases = "".join(f"{name}) echo '  Candidate: {version or '(none)'}';;" for name, version in SYSTEMS[system].items())
    for name, text in {"apt-cache": f'case "${{@: -1}}" in {cases} esac', "dpkg-query": "exit 1", "sudo": '"$@"',
                       "apt-get": 'echo "$@" >>calls'}.items():
        (footfall.folder / name).write_text(f"#!/bin/bash\n{text}\n")
        (footfall.folder / name).chmod(0o755)
    script = """set -euo pipefail; say() { echo "$*"; }; has() { command -v "$1" >/dev/null; }; source "$0"
                install_missing "${build_packages[@]}" "${test_packages[@]}" """
    said = subprocess.run(["bash", "-c", script, footfall.root / ".dev/packages.sh"], cwd=footfall.folder, text=True,
                          env={"PATH": f"{footfall.folder}:/usr/bin:/bin"}, check=True, stdout=subprocess.PIPE).stdout
    assert (footfall.folder / "calls").read_text().endswith(f"--no-install-recommends {expected}\n")
    assert ("cannot install libboost-dev 1.81 or later" in said) == (system == "ubuntu-22.04")


def test_cmake_names_a_library_that_is_too_old(footfall):
    header = footfall.folder / "old/include/Zydis/Zydis.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define ZYDIS_VERSION 3\n#define ZYDIS_VERSION_MAJOR(version) (version)\n")
    done = subprocess.run(["cmake", "-S", footfall.root, "-B", "build", "-G", "Ninja",
                           f"-DCMAKE_PREFIX_PATH={footfall.folder / 'old'}"], cwd=footfall.folder, text=True,
                          capture_output=True)
    assert done.returncode != 0 and "needs Zydis 4 or later" in done.stderr and str(header) in done.stderr
