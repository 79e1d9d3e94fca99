"""A user-space session of LTTng, with a daemon of its own."""

import os
import subprocess

# Root's daemon would use the machine's own folders, and any daemon its agents' ports.
ALONE = ["unshare", "--mount", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"]), "sh", "-ec"]
PRIVATE = "mount -t tmpfs none /run && mount -t tmpfs none /dev/shm\n"
SESSION = """
lttng-sessiond --no-kernel --quiet & daemon=$!
trap 'kill $daemon; wait' EXIT
for _ in $(seq 200); do lttng list >/dev/null 2>&1 && break; sleep 0.05; done
{
  lttng --no-sessiond create made-up --output trace
  lttng enable-channel -u --subbuf-size 1M --num-subbuf 8 calls
  lttng enable-event -u -c calls 'lttng_ust_*'
  lttng add-context -u -t vtid -t vpid -t procname
  lttng start
} >/dev/null
LD_PRELOAD=liblttng-ust-cyg-profile.so.1 "$0" "$@"
lttng destroy >/dev/null
"""


def can_have_a_session():
    return subprocess.run([*ALONE, PRIVATE]).returncode == 0


def trace_calls(folder, *command):
    """Leaves the trace in `trace` there, and gives what the program prints."""
    return subprocess.run([*ALONE, PRIVATE + SESSION, *command], cwd=folder, check=True, timeout=120, text=True,
                          stdout=subprocess.PIPE, env={"PATH": "/usr/bin:/bin", "LTTNG_HOME": folder}).stdout
