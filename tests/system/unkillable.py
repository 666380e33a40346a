"""Makes a process outlive SIGKILL, as one in a hung driver does."""

import contextlib
import tempfile
from pathlib import Path

import pytest
from paths import wait_for


@contextlib.contextmanager
def unkillable(pid):
    """Within the block the process stands still and signals wait; after it, they arrive.

    The version 1 freezer does this, in a group of our own. Without one, the test is skipped.
    """
    try:
        group = Path(tempfile.mkdtemp(prefix="crunchbox-test-", dir="/sys/fs/cgroup/freezer"))
    except OSError:
        pytest.skip("outliving SIGKILL needs root and the cgroup v1 freezer")
    state = group / "freezer.state"
    try:
        (group / "cgroup.procs").write_text(str(pid))
        state.write_text("FROZEN")
        wait_for(lambda: state.read_text() == "FROZEN\n")
        yield
    finally:
        state.write_text("THAWED")
        wait_for(lambda: _remove(group))


def _remove(group):
    """Sends whatever is still alive back to the root group, and says whether ours is gone."""
    with contextlib.suppress(OSError):
        for pid in (group / "cgroup.procs").read_text().split():
            (group.parent / "cgroup.procs").write_text(pid)
        group.rmdir()
    return not group.exists()
