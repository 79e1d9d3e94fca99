"""The package and `cmake --install`, each unpacked somewhere new and used with no checkout."""

import json
import re
import subprocess

import pytest

PROGRAM = r"""
#include <footfall/footfall.h>
static volatile char data[100][64];
int main(void) {
  footfall_region_begin("fill");
  for (int i = 0; i < 100; i++) data[i][0] = 1;
  footfall_region_end("fill");
  return 0;
}
"""


def output_of(*command, cwd=None, **variables):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env={"PATH": "/usr/bin:/bin", **variables},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package(build):
    packages = list(build.glob("footfall_*.deb"))
    if not packages:
        pytest.skip("there is no package; `./dev test package` makes it first")
    return packages[0]


@pytest.fixture(scope="module", params=["package", "install"])
def prefix(request, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "package":
        output_of("dpkg-deb", "-x", request.getfixturevalue("package"), folder)
    else:
        output_of("cmake", "--install", build, "--prefix", folder / "usr")
    return (folder / "usr").rename(folder / "moved")


def test_the_package_names_what_it_needs(package, build):
    fields = dict(re.findall(r"(?m)^(\S+): (.*)", output_of("dpkg-deb", "-f", package)))
    version = output_of(build / "bin/footfall", "--version").split()[1]
    assert package.name == f"footfall_{version}_{fields['Architecture']}.deb"
    depends = {word.split()[0] for word in re.split(", | [|] ", fields["Depends"])}
    for library in re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", build / "bin/footfall")):
        owners = {line.split(":")[0] for line in output_of("dpkg", "-S", "*/" + library).splitlines()}
        assert owners & depends, library
    assert not [name for name in depends if name.endswith("-dev") or "mpi" in name]
    assert {line.split()[1] for line in output_of("dpkg-deb", "-c", package).splitlines()} == {"root/root"}


def test_nothing_leads_back_to_the_checkout(prefix, build):
    for path in prefix.rglob("*"):
        assert prefix in path.resolve(strict=True).parents
        assert path.is_dir() or str(build).encode() not in path.read_bytes(), path
    assert "SONAME" in output_of("objdump", "-p", prefix / "lib/libfootfall.so.0")


def test_a_c_program_builds_with_pkg_config_and_cmake_and_is_analysed(prefix, tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    flags = output_of("pkg-config", "--cflags", "--libs", "footfall", PKG_CONFIG_PATH=prefix / "lib/pkgconfig").split()
    output_of("gcc", "-O2", "-g", "app.c", "-o", "app", *flags, f"-Wl,-rpath,{prefix}/lib", cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(app C)
        find_package(footfall 0.1 REQUIRED)
        add_compile_options(-O2 -g)
        add_executable(app app.c)
        target_link_libraries(app PRIVATE footfall::footfall)""")
    output_of("cmake", "-B", "b", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output_of("ninja", "-C", "b", cwd=tmp_path)
    (tmp_path / "link").symlink_to(prefix / "bin/footfall")
    for app in ("./app", "b/app"):
        report = json.loads(output_of("./link", "run", "-o", "-", "--format", "json", "--", app, cwd=tmp_path))
        assert [(row["name"], row["counters"]["writes"]["value"]) for row in report["regions"]] == [("fill", 100)]
        assert {"data": 100}.items() <= {row["name"]: row["writes"] for row in report["memory"]["objects"]}.items()


def test_python_and_the_compatibility_tools(prefix, tmp_path):
    output_of(prefix / "bin/footfall", "record", "-o", "a.ffr", "--", "true", cwd=tmp_path)
    reads = output_of("python3", "-B", "-c", "import footfall; print(footfall.report('a.ffr')['memory']['reads'])",
                      cwd=tmp_path, PYTHONPATH=prefix / "lib/python3/dist-packages")
    summary = output_of(prefix / "lib/footfall/tools/trace_parser.py", "a.ffr", "--format", "summary", cwd=tmp_path)
    assert int(reads) == json.loads(summary)["total_reads"] > 0
    output_of(prefix / "bin/sptcmd", "--engine", "valgrind", "true", cwd=tmp_path)
    assert "exit" in output_of(prefix / "bin/footfall", "branches", "ptout", cwd=tmp_path)


def test_a_driver_is_read_with_the_installed_python_package(prefix, tmp_path):
    (tmp_path / "x_profilers.py").write_text("command = ['perf', '-a']\n")
    (tmp_path / "link").symlink_to(prefix / "bin/footfall")
    assert json.loads(output_of("./link", "meta", "flags", cwd=tmp_path))["command_flags"] == {"x_flags": ["-a"]}


def test_the_man_page_and_completions_have_every_option(prefix):
    page = subprocess.run(["groff", "-ww", "-man", "-Tascii", "-P-cbou", prefix / "share/man/man1/footfall.1"],
                          capture_output=True, text=True, check=True)
    assert page.stderr == ""

    def bash(*words):
        return output_of("bash", "-c", 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _footfall;'
                         ' echo "${COMPREPLY[@]}"', prefix / "share/bash-completion/completions/footfall",
                         "footfall", *words).split()

    def fish(line):
        return re.findall(r"(?m)^\S+", output_of(
            "fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
            prefix / "share/fish/vendor_completions.d/footfall.fish", line))

    zsh = prefix / "share/zsh/vendor-completions/_footfall"
    assert bash("re") == ["record", "report", "reuse"] == fish("footfall re")
    assert bash("report", "--format", "j") == ["json"] == fish("footfall report --format j")
    assert "true" in bash("run", "--", "tru")
    for command in ("run", "record", "report", "meta"):
        options = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", output_of(prefix / "bin/footfall", command, "--help")))
        specs = output_of("zsh", "-fc", f"_arguments() {{ print -l -- $@ }}; words=(footfall {command} -); CURRENT=3;"
                          f" source {zsh}")
        assert options == set(bash(command, "--")) - {"--help"} == set(fish(f"footfall {command} --"))
        assert options == set(re.findall(r"(?m)^\*(--[\w-]+)\[", specs))
        assert all(option in page.stdout for option in options)
