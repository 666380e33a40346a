"""How long the planner takes on a very large rig."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from paths import BUILD

RIG = {
    "cpus": [
        {"cpu": n, "core": n % 256, "node": n % 256 // 64, "l3": n % 256 // 8} for n in range(512)
    ],
    "gpus": [
        {"pci": f"0000:{n + 1:02x}:00.0", "name": "Card", "vendor": "nvidia", "node": n % 4}
        for n in range(64)
    ],
}

JOBS = """
[job stated]
command = x
gpus = 0-31
tasks_per_gpu = 15
cores_per_task = 0.1
[job auto]
command = x
gpus = rest
tasks_per_gpu = 15
[job cores]
command = x
tasks = 64
"""

PROFILES = {
    "roomy": JOBS,
    "short of cores": "[rig]\nmax_cores = 32\n" + JOBS,
    "overcommitted": "[rig]\nmax_cores = 32\novercommit = yes\n" + JOBS,
}


def main(folder):
    (folder / "rig.json").write_text(json.dumps(RIG))
    command = [BUILD / "tests/plan-timer", folder / "profile.ini", folder / "rig.json"]
    for name, profile in PROFILES.items():
        (folder / "profile.ini").write_text(profile)
        runs = [subprocess.check_output(command, text=True).split() for _ in range(9)]
        first, again = (statistics.median(float(run[at]) for run in runs) for at in (1, 3))
        print(
            f"plan of 64 cards, 512 cpus and {runs[0][0]} slots, {name}: "
            f"{first * 1000:.0f} ms of CPU, {again * 1000:.0f} ms at a reload"
        )


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
