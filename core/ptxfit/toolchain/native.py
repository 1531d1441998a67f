"""The GPUs of this machine, as `nvidia-smi` names them."""

import threading

from ptxfit.findings import Unavailable
from ptxfit.hardware.gpus import Gpu, find_gpu, gpu_of_target, parse_target
from ptxfit.toolchain.process import Runner
from ptxfit.toolchain.search import find_nvidia_smi
from ptxfit.wording import quoted

# A driver that has to wake its GPUs takes several seconds.
_SECONDS = 20
# Drivers before 510 refuse the first.
_QUERIES = ("name,compute_cap", "name")
_LONGEST_COMPLAINT = 200


def native_gpus() -> tuple[Gpu, ...] | Unavailable:
    """Return each model of GPU that this machine has, once."""
    if (program := find_nvidia_smi()) is None:
        return Unavailable("nvidia-smi was not found, so this machine's GPU is not known.")
    runner, said = Runner(is_guarded=False), ""
    for query in _QUERIES:
        command = [program.path, f"--query-gpu={query}", "--format=csv,noheader"]
        try:
            ended = runner.run(command, {}, _SECONDS, threading.Event())
        except OSError as error:
            return Unavailable(f"nvidia-smi could not be run: {error.strerror}.")
        if ended.status == 0:
            return _gpus_in(ended.output)
        if ended.status == "timed out":
            return Unavailable(f"nvidia-smi gave no answer in {_SECONDS} seconds.")
        said = " ".join(ended.output.split())
    complaint = f": {quoted(said, _LONGEST_COMPLAINT)}" if said else ""
    return Unavailable(f"nvidia-smi failed with {ended.cause}{complaint}.")


def _gpus_in(printout: str) -> tuple[Gpu, ...] | Unavailable:
    gpus = []
    for row in filter(str.strip, printout.splitlines()):
        name, _, capability = row.partition(",")
        if (gpu := _gpu_of(name.strip(), capability.strip())) is None:
            return Unavailable(f"nvidia-smi names {quoted(row)}, which ptxfit does not know.")
        gpus.append(gpu)
    return tuple(dict.fromkeys(gpus)) or Unavailable("nvidia-smi names no GPU.")


def _gpu_of(name: str, capability: str) -> Gpu | None:
    """The name also gives the number of SMs, but the driver has the last word on the chip."""
    target = parse_target(capability)
    try:
        if target in ((named := find_gpu(name)).target, None):
            return named
    except ValueError:
        pass
    return target and gpu_of_target(target)
