"""Faults of the folder of input files, which two jobs share."""

import os

from soak.faults.common import fault


@fault(4)
def deliver_input(world, dice):
    world.inputs.deliver()
    yield 0


@fault(2)
def empty_input_folder(world, dice):
    """As when its disk is away."""
    if world.has("empty folder"):
        return
    with world.trouble("empty folder"), world.inputs.taken_away():
        yield dice.uniform(2, 6)


def copy_back(inputs, path):
    inputs.write(path.name, path.read_text())


def rename(inputs, path):
    path.rename(path.with_name(inputs.new_name()))


def touch(inputs, path):
    os.utime(path)


def replace_contents(inputs, path):
    inputs.deliver(path.name)


@fault(4)
def change_done_input(world, dice):
    inputs = world.inputs
    if inputs.done:
        name = inputs.done.pop(dice.randrange(len(inputs.done)))
        dice.choice([copy_back, rename, touch, replace_contents])(inputs, inputs.folder / name)
        yield 0
