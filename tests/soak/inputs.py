"""The MultiBeam jobs' input files, no two of which are alike, and the check of their results."""

import contextlib
import itertools

from multibeam import edited, sample
from multibeam_jobs import deliver


class Inputs:
    def __init__(self, parent):
        # Where the files are just now.
        self.folder = parent / "in"
        self.output = parent / "out"
        self.numbers = itertools.count()
        self.n_delivered = 0
        # Names whose results were stored at the last calm, and that no fault has changed since.
        self.done = []
        # Each output file as it was first seen.
        self.seen = {}
        self.folder.mkdir()
        self.output.mkdir()
        (parent / "link").symlink_to("in")

    def new_name(self):
        return f"unit{next(self.numbers)}"

    def write(self, name, text):
        deliver(self.folder, name, text)

    def deliver(self, name=None):
        self.n_delivered += 1
        self.write(name or self.new_name(), edited(sample(), name=f"soak.{self.n_delivered}"))

    @contextlib.contextmanager
    def taken_away(self):
        home = self.folder
        self.folder = home.rename(home.with_name("in-away"))
        home.mkdir()
        yield
        self.folder = self.folder.replace(home)

    def check_outputs(self):
        """No result is ever changed or removed."""
        now = {path.name: path.read_bytes() for path in self.output.glob("*.sah")}
        changed = [name for name, data in self.seen.items() if now.get(name) != data]
        assert not changed, f"the results {changed} have been overwritten or removed"
        self.seen = now

    def check_done(self, results):
        """Each file has been done, and only once."""
        found = [entry["result"] for entry in results if entry["kernel"] == "multibeam"]
        assert not any("error" in result for result in found), f"an input was refused: {found}"
        digests = [result["input_digest"] for result in found]
        assert len(set(digests)) == len(digests), f"an input was done twice: {sorted(digests)}"
        assert len(digests) == self.n_delivered, f"{len(digests)} of {self.n_delivered} are done"

        self.check_outputs()
        names = sorted(path.name for path in self.output.iterdir())
        assert len(names) == len(self.seen) == len(digests), f"{len(digests)} results made {names}"
        self.done = sorted(path.name for path in self.folder.iterdir())
