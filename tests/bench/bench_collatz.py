"""Collatz near 2^71: one core beside the textbook jump table, then every device there is."""

import resource
import statistics
import subprocess

from collatz import LARGE_WINDOWS, large_window_figures, numbers
from paths import BUILD, crunchbox_json

ROUNDS = 5
TARGET = 4


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compute(start, count, *options):
    """The entry, and the CPU time of the whole command, with its start-up and tables."""
    before = children_seconds()
    window = [f"start={start}", f"count={count}"]
    entry = crunchbox_json("compute", "collatz", *window, *options, timeout=3600)
    return entry, children_seconds() - before


def textbook_rate(start, count):
    """By the CPU time of the search alone."""
    command = [BUILD / "tests/collatz-textbook", str(start), str(count)]
    total, seconds = subprocess.check_output(command, text=True).split()
    assert total == compute(start, count)[0]["result"]["sum_delay"]
    return count / float(seconds)


def one_core():
    """The two take turns, so that both meet the same load, and each round has its own window."""
    ours, textbook = [], []
    for index in range(ROUNDS):
        start = 2**71 + index * 3**30
        textbook.append(textbook_rate(start, 2**24))
        ours.append(2**28 / compute(start, 2**28, "--threads", 1)[1])
    ratios = sorted(a / b for a, b in zip(ours, textbook))
    print(f"textbook, one core  {statistics.median(textbook):.2e} numbers/s")
    print(f"cpu, one core       {statistics.median(ours):.2e} numbers/s")
    print(
        f"ratio               {statistics.median(ratios):.1f} "
        f"({ratios[0]:.1f} to {ratios[-1]:.1f}; the target is {TARGET})"
    )


def large_window(label, count, *options):
    entry, cpu_seconds = compute(2**71, count, *options)
    assert large_window_figures(numbers(entry["result"])) == LARGE_WINDOWS[count]
    print(
        f"{label:19} {count / entry['seconds']:.2e} numbers/s on {entry['device']}, "
        f"with {cpu_seconds / entry['seconds']:.2f} cores; the known answer"
    )


def main():
    print("Collatz")
    one_core()
    large_window("cpu, all threads", 2**32)
    cards = crunchbox_json("probe")["gpus"]
    for card in cards:
        for backend in ["cuda", "opencl"] if card["vendor"] == "nvidia" else ["opencl"]:
            large_window(backend, 2**36, "--backend", backend, "--gpus", card["pci"])
    if not cards:
        print("cuda, opencl        not measured: this machine has no card")


if __name__ == "__main__":
    main()
