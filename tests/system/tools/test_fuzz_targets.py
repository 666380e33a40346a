"""Keeps the fuzz targets alive: each must hold on its seeds, and these must still be accepted."""

import os
import subprocess
import sys


import pytest
from paths import ROOT
TARGETS = sorted((ROOT / "tests/fuzz").glob("*.c"))


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.stem)
def test_target_holds_on_its_seeds(target, tmp_path):
    subprocess.run(
        [sys.executable, target.with_name(f"seed_{target.stem}.py"), tmp_path],
        cwd=ROOT,
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests/system")},
        check=True,
    )
    seeds = sorted(path for path in tmp_path.rglob("*") if path.is_file())

    replay = subprocess.run(
        [ROOT / "build/replayers" / target.stem, *seeds],
        cwd=ROOT,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )

    assert seeds
    assert replay.returncode == 0, replay.stderr
    if "fuzz_accepted()" in target.read_text():
        assert int(replay.stdout.split()[-1]) > 0
