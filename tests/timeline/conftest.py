import json
import os

import pytest
from made_up_ctf import MadeUpTrace
from privileges import HIDE_TRACEFS, TRACEFS, needs


class Timeline(dict):
    def __init__(self, text):
        report = json.loads(text)
        super().__init__(report["timeline"])
        self.losses = {loss["kind"]: loss["count"] for loss in report["losses"]}
        self.threads = {row["tid"]: row for row in self["threads"]}
        self.functions = {row["name"]: row for row in self["functions"]}
        assert sum(row["on_cpu_ns"] for row in self["threads"]) == sum(cpu["busy_ns"] for cpu in self["cpus"])
        assert all(sum(cpu["busy_over_time"]) == cpu["busy_ns"] for cpu in self["cpus"])
        assert sum(row["calls"] for row in self["functions"]) == self["calls"]
        assert sum(row["blocked_ns"] for row in self["waits"]) == sum(row["blocked_ns"] for row in self["threads"])
        assert sum(step["time_ns"] for step in self["critical_path"] or []) <= self["last_ns"] - self["first_ns"]
        self.kinds = [row["kind"] for row in self["findings"]]


@pytest.fixture
def timeline(footfall):
    def report(*arguments):
        paths = [one.write(footfall.folder / str(one.id)) if isinstance(one, MadeUpTrace) else one for one in arguments]
        return Timeline(footfall("report", "--format", "json", *paths).stdout)

    return report


@pytest.fixture
def tracefs():
    if not os.access(TRACEFS / "instances", os.W_OK):
        needs(["unshare", "--mount", "sh", "-c", f"mount -t tracefs none {TRACEFS} && test -w {TRACEFS}/instances"],
              "tracefs cannot be used here")


@pytest.fixture
def wrapper(request, user):
    """Root's files stay open to root without capabilities, so tracefs is hidden from it."""
    if request.node.callspec.params["user"] == "root":
        request.getfixturevalue("tracefs")
    return needs(HIDE_TRACEFS, "there are no private namespaces here") + user if user else []


@pytest.fixture
def is_root(request):
    return request.node.callspec.params["user"] == "root"


@pytest.fixture
def record(footfall, timeline):
    def run(*arguments, **options):
        done = footfall("record", "--timeline", *arguments, **options)
        found = timeline("footfall.ffr")
        found.stdout, found.stderr = done.stdout, done.stderr
        return found

    return run
