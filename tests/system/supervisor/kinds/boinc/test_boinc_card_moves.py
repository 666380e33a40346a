"""A BOINC task computes on the card that its slot shows, also after cards have moved."""

import pytest
from boinc_rig import job
from rig import card

A, B = (card(number)["pci"] for number in range(2))
CHANGES = {
    "swap": [card(0, pci=B), card(1, pci=A)],
    "replacement": [card(7, pci=A), card(1)],
}


def is_on_the_card_of_its_slot(slot, project, cards):
    [start] = [entry for entry in project.journal("start") if entry["pid"] == slot["pid"]] or [None]
    [meant] = [one["uuid"] for one in cards if one["pci"] == slot["gpu"]]
    return start and start["visible"].split(",")[start["device"]] == meant


@pytest.mark.parametrize("change", CHANGES)
def test_a_client_that_numbers_other_cards_than_are_there_is_replaced(boinc, change):
    alpha = boinc.project("alpha")
    alpha.add(2, seconds=600)
    boinc.start(job("alpha", alpha, gpus="all"))
    before = boinc.wait_tasks(2)
    assert all(boinc.wait(lambda: is_on_the_card_of_its_slot(slot, alpha, boinc.cards))
               for slot in before)

    boinc.write_hardware(CHANGES[change])

    boinc.wait_slot("alpha/0", "running", lambda slot: slot["pid"] != before[0]["pid"],
                    advancing=True)
    for name in ("alpha/0", "alpha/1"):
        slot = boinc.wait_slot(name, "running", advancing=True)
        assert is_on_the_card_of_its_slot(slot, alpha, CHANGES[change])
