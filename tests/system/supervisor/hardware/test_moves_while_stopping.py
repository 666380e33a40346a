"""A task that is stopping still holds its card, at whatever address that now is."""

import pytest
from rig import card, is_alive
from tasks import beating, wait_moving, wait_still, wait_uptime

A, B = card(0)["pci"], card(1)["pci"]


@pytest.fixture
def pid(rig):
    """Of a task on card 0, which saves for as long as the test lasts, after the cards swapped."""
    task = rig.script("task", f"trap '' TERM\n{beating('beats')}")
    rig.write_hardware([card(0), card(1)])
    rig.start(f"[job a]\ncommand = {task}\ngpus = 0\nstop_timeout = 10min\n")
    wait_moving(rig, "beats")
    rig.write_hardware([card(0, pci=B), card(1, pci=A)])
    return rig.wait_slot("a/0", "stopping")["pid"]


def test_another_job_waits_for_it(rig, pid):
    rig.reload("[job b]\ncommand = sleep 1000\ngpus = 0\n")
    wait_uptime(rig, 2)

    assert is_alive(pid) and rig.slot("b/0")["pid"] is None


def test_the_heat_of_its_card_freezes_it(rig, pid):
    rig.write_hardware([card(0, pci=B, temp_c=100), card(1, pci=A)])

    wait_still(rig, "beats")
    assert is_alive(pid)
