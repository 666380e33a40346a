"""A variant takes the place of a stage, and is used only if it is right."""

import json
import socket
import subprocess

import pytest

from dropins import edit
from paths import BIN, crunchbox
from worker import CARD, cuda_environment, with_environment


def run_trial(folder, kernel, **settings):
    """What a trial of the bench says of those settings, on the stand-in for CUDA."""
    ours, theirs = socket.socketpair()
    command = [BIN / "crunchbox-worker", "trial", kernel, "--backend=cuda", f"--gpu={CARD}"]
    command += ["--settings", json.dumps(settings)]
    environment = with_environment({**cuda_environment(folder), "CRUNCHBOX_KERNELS": str(folder)})
    with ours, theirs:
        ours.shutdown(socket.SHUT_WR)
        wrapper = ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh"]
        subprocess.run([*wrapper, *command], stdin=theirs, env=environment, timeout=240)
        theirs.close()
        return json.loads(ours.makefile().readline())


@pytest.mark.parametrize(
    "old, new, verdict, words",
    [
        ("One jump", "My jump", "passed", ""),
        ("return odd_steps", "return odd_steps | 1", "wrong", "a wrong answer"),
        ("return odd_steps", "return odd_stops", "error", "collatz/jump/mine.cl:"),
    ],
)
def test_a_variant_takes_the_place_of_a_built_in_stage(tmp_path, old, new, verdict, words):
    crunchbox("kernel", "new", "collatz/jump/mine", "--kernels", tmp_path)
    edit(tmp_path / "collatz/jump/mine.cl", old, new)
    answer = run_trial(tmp_path, "collatz", jump="mine")
    assert answer["type"] == verdict and words in answer.get("message", "")


def test_broken_and_misplaced_variants_do_not_touch_a_job(rig):
    for path in ["jump/broken.cl", "jump/table.cl", "jump/My Own.cl", "leap/a.cl", "a.cl"]:
        (rig.folder / "collatz" / path).parent.mkdir(parents=True, exist_ok=True)
        (rig.folder / "collatz" / path).write_text("this is not C")
    profile = "[rig]\nkernels = .\n[job c]\nkernel = collatz\nstart = 1\ncount = 1000\n"
    assert rig.run_until_done(profile) == 0
    assert rig.results()[0]["result"]["max_delay"] == 178
    assert (rig.state / "logs/c.0.log").read_text().count("is left out") == 4
