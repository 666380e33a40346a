"""Hands the totals of a run to .ci/run."""

import os
from pathlib import Path


def pytest_terminal_summary(terminalreporter):
    def count(*outcomes):
        return sum(len(terminalreporter.stats.get(outcome, [])) for outcome in outcomes)

    if path := os.environ.get("CRUNCHBOX_TOTALS"):
        totals = [count("passed"), count("failed", "error"), count("skipped")]
        Path(path).write_text(" ".join(map(str, totals)) + "\n")
