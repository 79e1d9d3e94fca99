import functools
import json
import subprocess

import pytest

BARE = ("-static", "-nostdlib", "-fno-pie", "-no-pie", "-fno-stack-protector")


@pytest.fixture(scope="session")
def bare(program):
    return program("bare.c", *BARE)


@pytest.fixture(scope="session")
def flows(program):
    return program("flows.cpp", "-std=c++20", "-fno-ipa-cp", compiler="g++")


@pytest.fixture(scope="session")
def stepped(program, bare, tmp_path_factory):
    """The addresses that `bare` truly runs, and Intel PT of them."""

    @functools.cache
    def step(compresses=True, sync_bytes=300):
        path = tmp_path_factory.mktemp("stepped") / "raw.pt"
        addresses = subprocess.check_output(
            [program("step.c", "-lipt", "-lZydis"), bare, path, str(int(compresses)), str(sync_bytes)]).split()
        if not addresses:
            pytest.skip("ptrace is refused here")
        return [int(address, 16) for address in addresses], path.read_bytes()

    return step


@pytest.fixture
def branches(footfall):
    """The branches section of a report, with its functions by name and its losses."""

    def read(*arguments):
        report = json.loads(footfall("report", "--format", "json", *arguments).stdout)
        section = report["branches"]
        for table in ("functions", "threads"):
            assert sum(row["instructions"] for row in section[table]) == section["instructions"]
        return {**section, "named": {row["name"]: row for row in section["functions"]},
                "losses": {loss["kind"]: loss["detail"] for loss in report["losses"]}}

    return read


@pytest.fixture
def addresses(footfall):
    def read(*arguments):
        rows = json.loads(footfall("branches", "--view", "instructions", "--format", "json", *arguments).stdout)
        return [int(row["address"], 16) for row in rows if row["kind"] == "instruction"]

    return read


@pytest.fixture
def record(footfall):
    """By instrumentation, as both b.ffr and simple-pt's files with the prefix b."""
    return lambda *arguments, **options: footfall(
        "record", "--branches", "--engine", "valgrind", "-o", "b.ffr", "--prefix", "b", *arguments, **options)


@pytest.fixture(scope="session")
def symbol(bare):
    table = {line.split()[2]: int(line.split()[0], 16)
             for line in subprocess.check_output(["nm", bare], text=True).splitlines()}
    return table.__getitem__
