"""A real supervisor with one busy job, for the tests of its page."""

from web_client import Client

PASSWORD = "correct hörse"
WITH_PASSWORD = f"[web]\npassword = {PASSWORD}\n"
COUNTER = r"""
[job count]  ; keeps this comment
command = sh -c 'i=0; while :; do i=$((i + 1)); echo "step $i $0"; sleep 0.1; done'
progress = step (\d+)
"""


def serve(rig, before="", after="cores = 1\n", gpus=()):
    """Starts the job between those two parts of a profile, and returns a client of its page."""
    rig.write_hardware(gpus)
    rig.start(before + COUNTER + after)
    rig.wait_slot("count/0", "running")
    return Client(rig.url())
