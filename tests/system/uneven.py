"""PoCL devices that are slow, fail or lie as a test says."""

from worker import STANDINS, pocl_environment


def uneven_environment(folder, devices="pthread"):
    return {
        **pocl_environment(),
        "POCL_DEVICES": devices,
        "OPENCL_LAYERS": str(STANDINS / "opencl_uneven.so"),
        "STANDIN_UNEVEN": str(folder / "device-"),
    }


def order(folder, name, what):
    """`what` is as opencl_uneven.c has it."""
    draft = folder / "order"
    draft.write_text(str(what))
    draft.replace(folder / f"device-{name}")
