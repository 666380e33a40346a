"""Runs each cmocka test, built with sanitizers, as one pytest test."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return UnitFile.from_parent(parent, path=file_path)
    return None


class UnitFile(pytest.File):
    def collect(self):
        for name in re.findall(r"^TEST\((\w+)\)", self.path.read_text(), re.MULTILINE):
            yield UnitTest.from_parent(self, name=name)


class UnitTest(pytest.Item):
    def runtest(self):
        run = subprocess.run(
            [ROOT / "build/asan/unit" / self.path.stem, self.name],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=300,
        )
        if run.returncode != 0:
            pytest.fail(run.stdout, pytrace=False)
        if "[  SKIPPED ]" in run.stdout:
            pytest.skip(" ".join(re.findall(r"^skipped: (.*)", run.stdout, re.MULTILINE)))

    def reportinfo(self):
        return self.path, 0, self.name
