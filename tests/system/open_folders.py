"""A folder that any user can reach."""

import os
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def open_folder(rig):
    """A folder that other users may pass through, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="crunchbox-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)
        rig.close()
