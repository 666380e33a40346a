"""Collatz answers that owe nothing to the product: big integers, and the published tables."""

import csv
import subprocess

from paths import BUILD, ROOT

BLOCK = 2**20

# From 2^71, by kernels that agreed with each other: max_delay, first_n - 2^71 and sum_delay.
LARGE_WINDOWS = {
    2**32: (1436, 1607319527, 2373532288248),
    2**36: (1661, 30910957983, 36999800514584),
}


def table(name):
    with open(ROOT / "tests/data/collatz" / f"{name}.csv") as file:
        return [{key: int(value) for key, value in row.items()} for row in csv.DictReader(file)]


def delay(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n & 1 else n >> 1
        steps += 1
    return steps


def combine(answers):
    longest = max(answer["max_delay"] for answer in answers)
    tied = [answer for answer in answers if answer["max_delay"] == longest]
    return {
        "max_delay": longest,
        "first_n": min(answer["first_n"] for answer in tied),
        "ties": sum(answer["ties"] for answer in tied),
        "sum_delay": sum(answer["sum_delay"] for answer in answers),
        "sum_delay_sq": sum(answer["sum_delay_sq"] for answer in answers),
    }


def single(n, steps):
    return dict(max_delay=steps, first_n=n, ties=1, sum_delay=steps, sum_delay_sq=steps**2)


def reference(start, count):
    return combine([single(n, delay(n)) for n in range(start, start + count)])


def numbers(result):
    """A result as the product writes it, with its strings read."""
    return {key: int(value) for key, value in result.items()}


def run_baseline(program, *arguments, **options):
    """The sum of the delays, and the seconds that they took."""
    command = [BUILD / "tests" / program, *map(str, arguments)]
    total, seconds = subprocess.check_output(command, **options).split()
    return int(total), float(seconds)


def textbook_on_core(start, count):
    return run_baseline("collatz-textbook", start, count)


def textbook_on_card(backend, pci, start, count, **options):
    source = ROOT / "tests/bench/collatz_textbook.cl"
    return run_baseline("collatz-textbook-card", source, backend, pci, start, count, **options)


def large_window_figures(answer):
    return answer["max_delay"], answer["first_n"] - 2**71, answer["sum_delay"]
