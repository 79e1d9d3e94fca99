import shutil

import pytest


@pytest.fixture
def mpirun(footfall):
    """What goes before a command, to run it on some ranks of this machine."""
    if not shutil.which("mpirun") or not (footfall.build / "bin/footfall-mpi").exists():
        pytest.skip("Open MPI was not installed when footfall was built")
    # Open MPI 5 does not start without a home folder.
    return lambda ranks: ["env", f"HOME={footfall.folder}", "mpirun", "--allow-run-as-root", "--oversubscribe",
                          "--mca", "btl", "self,vader", "-n", str(ranks)]
