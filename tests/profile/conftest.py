import json
import subprocess
from collections import Counter

import pytest


class Profile(dict):
    """The profile section of a report, whose breakdowns add up."""

    def __init__(self, text):
        report = json.loads(text)
        super().__init__(report["profile"])
        self.report = report
        self.losses = {}
        for loss in report["losses"]:
            self.losses[loss["kind"]] = self.losses.get(loss["kind"], 0) + loss["count"]
        self.said = " ".join(loss["detail"] for loss in report["losses"])
        for table in ("functions", "lines", "addresses", "threads"):
            assert sum(row["self"] for row in self[table]) == self["total_weight"], table
        for counter in self["counters"]:
            assert sum(row["counters"][counter["name"]] for row in self["functions"]) == counter["total"]
        assert all(row["self"] <= row["total"] <= self["total_weight"] for row in self["functions"])
        for table in ("data", "functions", "lines") if "data" in self else ():
            for key in set(self["accesses"]) - {"levels"}:
                assert sum(row[key] for row in self[table]) == self["accesses"][key], (table, key)
            assert sum((Counter(row["levels"]) for row in self[table]), Counter()) == self["accesses"]["levels"], table
            assert sum(row["self"] for row in self[table]) == self["total_weight"], table
            assert all(sum(row["levels"].values()) == row["samples"] for row in self[table]), table

    def function(self, name):
        return next(row for row in self["functions"] if row["name"] == name)

    def by_name(self, key="self", table="functions"):
        sums = {}
        for row in self[table]:
            sums[row["name"]] = sums.get(row["name"], 0) + row[key]
        return {name: value for name, value in sums.items() if value}


@pytest.fixture
def profile(footfall):
    return lambda *arguments, **options: Profile(footfall("report", "--format", "json", *arguments, **options).stdout)


@pytest.fixture
def folded(footfall):
    def convert(*arguments):
        lines = footfall("convert", "--to", "folded", *arguments).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}

    return convert


@pytest.fixture(scope="session")
def split(program):
    return program("split.c", "-fomit-frame-pointer", "-fno-ipa-icf")


@pytest.fixture
def perf(footfall):
    def run(*arguments, **options):
        environment = {"PATH": "/usr/bin:/bin", "HOME": footfall.folder / "home"}
        return subprocess.run(["perf", *map(str, arguments)], cwd=footfall.folder, env=environment, check=True,
                              stdout=subprocess.PIPE, **options).stdout

    return run
