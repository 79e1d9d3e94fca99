"""The Makefile parser beside GNU make's own account of the files in samples/."""

import json
import re
import subprocess
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parent / "samples"
NAMES = ["assignments.mk", "conditionals.mk", "functions.mk", "rules.mk"]
# They need the arguments of a $(call), and so have no value of their own.
TEMPLATES = {"reverse", "inner", "outer", "program"}


def make(name, *arguments, more=""):
    """What make prints, with `more` as a second Makefile. Its only goal does nothing."""
    return subprocess.run(["make", "-rn", "-f", name, "-f", "/dev/stdin", *arguments, "nothing"], cwd=SAMPLES,
                          input=more + "\nnothing:;", env={"PATH": "/usr/bin:/bin", "LC_ALL": "C"},
                          capture_output=True, text=True, check=True).stdout


def section(database, title, next_title):
    return database[database.index(f"\n# {title}\n"):database.index(f"\n# {next_title}")]


def rules_of(database):
    """(target, prerequisites, order-only prerequisites, recipe) for each rule that `make -p` lists."""
    text = section(database, "Implicit Rules", "files hash-table")
    for block in text.split("\n\n"):
        head, _, recipe = re.sub(r"(?m)^#  recipe to execute.*\n", "\0", block).partition("\0")
        lines = [line for line in head.splitlines() if line and not line.startswith("#")]
        if not lines or "# Not a target" in head or lines[-1].startswith(("nothing:", ".PHONY", ".RECIPEPREFIX")):
            continue
        targets, needs = re.fullmatch(r"(.*?)::?((?: .*)?)", lines[-1]).groups()
        if "%" not in targets and not needs and not recipe and "Phony target" in head:
            continue
        normal, _, order_only = needs.partition("|")
        steps = [step.strip() for step in re.split(r"(?<!\\)\n", re.sub(r"(?m)^[\t>]", "", recipe))]
        for target in targets.split() if "%" in targets else [targets]:
            yield target, list(dict.fromkeys(normal.split())), order_only.split(), [step for step in steps if step]


@pytest.fixture(params=NAMES)
def sample(request, footfall):
    parsed = json.loads(footfall("meta", "makefile", "--env", "all", SAMPLES / request.param).stdout)
    assert "undecided" not in parsed
    return request.param, parsed


def test_the_same_variables_are_set(sample):
    name, parsed = sample
    listed = section(make(name, "-p"), "Variables", "variable set hash-table")
    names = re.findall(r"(?m)^# (?:makefile|'override' directive).*\(from '.*\.mk', line \d+\)\n(?:define )?(\S+)",
                       listed)
    # `CC ?= gcc` is written in the file, but leaves make's default as it is.
    assert set(parsed["variables"]) - {"CC"} == set(names) - {"MAKEFILE_LIST"}


def test_variables_have_the_same_values(sample):
    name, parsed = sample
    variables = {key: value for key, value in parsed["variables"].items() if key not in TEMPLATES}
    probes = "".join(f"$(info <<$(flavor {key})@@$(value {key})@@$({key})>>)\n" for key in variables)
    answers = re.findall(r"(?s)<<(.*?)@@(.*?)@@(.*?)>>(?=\n)", make(name, more=probes).replace(" /dev/stdin", ""))
    assert len(answers) == len(variables)
    for (key, ours), (flavor, written, expanded) in zip(variables.items(), answers):
        assert (ours["expanded"] == expanded if "expanded" in ours else ours["value"] == expanded.strip()), key
        if key not in ("CC", "CXX", ".RECIPEPREFIX"):  # these start from make's defaults
            assert flavor == ("simple" if ours["operator"].startswith(":") else "recursive"), key
            assert flavor == "simple" or ours["value"] == written.strip(), key


def test_targets_have_the_same_rules(sample):
    name, parsed = sample
    ours = [(target, rule["dependencies"], rule.get("order_only", []), rule["recipes"])
            for target, entry in parsed["targets"].items() for rule in entry.get("rules", [entry])]
    assert sorted(ours) == sorted(rules_of(make(name, "-p")))
