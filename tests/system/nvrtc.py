"""NVIDIA's own compiler, where it is present."""

from worker import CARD, STANDINS, Worker, cuda_calls, cuda_environment


def compile_for_real(folder, architecture, nvrtc, *arguments, **options):
    environment = {
        **cuda_environment(folder, arch=architecture),
        "LD_LIBRARY_PATH": str(folder),
        "CRUNCHBOX_NVRTC": nvrtc,
    }
    (folder / "libcuda.so.1").symlink_to(STANDINS / "libcuda.so.1")
    with Worker("--gpu", CARD, *arguments, environment=environment, **options) as worker:
        # The stand-in loads real code but cannot run it, so the self-test stops the worker.
        assert "error 500" in worker.hello["message"], worker.hello
    return cuda_calls(folder)[-1]
