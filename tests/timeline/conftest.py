import json

import pytest
from made_up_ctf import MadeUpTrace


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


@pytest.fixture
def timeline(footfall):
    def report(*arguments):
        paths = [one.write(footfall.folder / str(one.id)) if isinstance(one, MadeUpTrace) else one for one in arguments]
        return Timeline(footfall("report", "--format", "json", *paths).stdout)

    return report
