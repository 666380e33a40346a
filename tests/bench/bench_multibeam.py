"""MultiBeam: one core beside FFTW's transforms alone, then a full unit on each card's back ends."""

import resource
import subprocess
import tempfile
from pathlib import Path

from multibeam import DATA, NAMES
from paths import BUILD, crunchbox, crunchbox_json

TARGET = 1.7
ON_CORE = "PG0444_v8"
ON_CARD = "16dc18ab.471.25016.10.37.208"


def search(name, *options):
    """The entry, and the CPU time of the whole command. The result must be the stock one."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "result"
        files = [f"input={DATA / name}.wu", f"output={output}"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        entry = crunchbox_json("compute", "multibeam", *files, *options, timeout=7200)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        crunchbox("compare", output, DATA / f"{name}.ref.sah")
    return entry, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def one_core():
    fftw = float(subprocess.check_output([BUILD / "tests/multibeam-fftw", DATA / f"{ON_CORE}.wu"]))
    print(f"FFTW's transforms   {fftw:.1f} s for {ON_CORE}", flush=True)
    ours = search(ON_CORE, "--threads", 1)[1]
    print(f"the whole search    {ours:.1f} s, with the stock result")
    print(f"ratio               {ours / fftw:.2f} (the target is at most {TARGET})")


def cards():
    gpus = crunchbox_json("probe")["gpus"]
    if not gpus:
        print("cuda, opencl        not measured: there is no card")
    for gpu in gpus:
        for backend in ["cuda", "opencl"] if gpu["vendor"] == "nvidia" else ["opencl"]:
            entry, cpu_seconds = search(ON_CARD, "--backend", backend, "--gpus", gpu["pci"])
            print(
                f"{backend:19} {entry['seconds']:.2f} s for {ON_CARD} on {entry['device']}, "
                f"with {cpu_seconds:.2f} s of CPU and the stock result"
            )


if __name__ == "__main__":
    if NAMES:
        one_core()
        cards()
    else:
        print(f"multibeam           not measured: the real work units are not in {DATA}")
