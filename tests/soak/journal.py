"""What the sleepers say of their own starts and ends, and the checks that go by it."""

import collections

from rig import is_alive

from soak.profile import SAVING_JOBS

# `life` counts the supervisor's starts.
Entry = collections.namedtuple("Entry", "job word life pid")


class Journal:
    def __init__(self, path):
        self.path = path
        path.touch()

    def find(self, job, word):
        rows = (line.split() for line in self.path.read_text().split("\n")[:-1])
        return [Entry(job, word, *map(int, row[2:])) for row in rows if row[:2] == [job, word]]

    def check_saves(self, killed_lives):
        """Only the SIGKILL of its supervisor excuses a task. Returns how many have saved."""
        n_saves = 0
        for job in SAVING_JOBS:
            ended = [entry for entry in self.find(job, "start") if not is_alive(entry.pid)]
            saved = {(entry.life, entry.pid) for entry in self.find(job, "saved")}
            for _, _, life, pid in ended:
                assert (life, pid) in saved or life in killed_lives, f"{job} ({pid}) has not saved"
            n_saves += len(saved)
        return n_saves

    def check_done_stays_done(self):
        assert len(self.find("once", "start")) <= 1, "the job that was done has run again"
