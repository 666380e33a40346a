"""/api/status of a real supervisor with 64 slots, under 100 clients that never pause."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from paths import BUILD
from rig import Rig, card
from web_client import Client

CLIENTS = 100
SECONDS = 3
ROUNDS = 5
TARGET_MS = 20
PROFILE = """
[job sleepers]
command = sleep 3600
gpus = all
tasks_per_gpu = 8
cores_per_task = 0.1
"""


def latencies_ms(client, path):
    arguments = map(str, [client.address[1], path, CLIENTS, SECONDS])
    with tempfile.TemporaryFile() as output:
        subprocess.run([BUILD / "tests/http-clients", *arguments], stdout=output, check=True)
        output.seek(0)
        return [int(line) / 1000 for line in output]


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def report(name, rounds):
    every = [latency for one in rounds for latency in one]
    tails = [statistics.quantiles(one, n=100)[-1] for one in rounds]
    print(
        f"{name:28} {len(every) / ROUNDS / SECONDS:6.0f} answers/s  "
        f"median {statistics.median(every):4.1f} ms  "
        f"p99 {statistics.quantiles(every, n=100)[-1]:4.1f} ms "
        f"({min(tails):.1f} to {max(tails):.1f} by round)"
    )


def measure(rig):
    """The baseline is a built-in file, which needs no supervisor. The two take turns."""
    client = Client(rig.url())
    status, baseline = [], []
    before = cpu_seconds(rig.process.pid)
    for _ in range(ROUNDS):
        status.append(latencies_ms(client, "/api/status"))
        baseline.append(latencies_ms(client, "/icon.svg"))
    used = (cpu_seconds(rig.process.pid) - before) / (ROUNDS * SECONDS)
    report(f"/api/status, {len(client.get('/api/status').text) // 1000} KB", status)
    report("baseline: a small file", baseline)
    print(f"the target is a p99 under {TARGET_MS} ms; the supervisor used at most {used:.1%} of a "
          f"core; load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cpus")


def main():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        try:
            rig.write_hardware([card(number, power_w=200) for number in range(8)])
            rig.start(PROFILE)
            rig.wait(lambda: [slot["state"] for slot in rig.slots().values()] == ["running"] * 64)
            measure(rig)
        finally:
            rig.close()


if __name__ == "__main__":
    main()
