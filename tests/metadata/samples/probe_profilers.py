"""A made-up driver. Its docstring mentions ["probe", "--docstring"]."""

import os
import subprocess
import sys

COMMON = ("--quiet", "-j", "4")


class ProbeProfilers:
    def __init__(self, **kwargs):
        self.config = kwargs
        self.depth = self.config.get("depth", 3)
        self.target = " ".join(self.config["executable"])
        self.unit = "bytes"
        self.output = ""
        self.run = os.path.join(os.path.dirname(__file__), "bin", "probe-run")

    def build_command(self):
        # command = ["--comment"]
        command = [self.run, *COMMON, f"--depth={self.depth}", "--mode=" "exact"]
        if self.unit in ["-b", "-k"]:
            raise ValueError("--unit is wrong", ["-x"])
        command += ["-o", self.unit + ".out"]
        command.extend(("--label", "two words"))
        command.append("--")
        if self.depth:
            command = ["/usr/bin/time", "-v"] + command
        return command, "name"

    def profile(self):
        print("-v is the default", ["--printed"])
        os.environ["PROBE_HOME"] = "/opt/probe"
        subprocess.run(self.build_command(), env={**os.environ, "PROBE_DEPTH": str(self.depth)})
        subprocess.run([sys.executable, "tools/digest.py", "--csv"])
