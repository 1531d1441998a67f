"""How to get a tool that is missing, which depends on how ptxfit itself was installed."""

import os
import sys
from importlib.util import find_spec

# The VS Code extension leaves this file in the environment that it installs.
_RECEIPT = "installed-wheel"
_BY_THE_EXTENSION = (
    "Run \"ptxfit: Install NVIDIA's Tools\" from VS Code's Command Palette, or install a CUDA "
    "toolkit"
)
_NOT_IN_A_SMALL_TOOLKIT = ("nvdisasm", "cuobjdump")


def how_to_get(tool: str) -> str:
    """Return a sentence, without its full stop, on how to install one of NVIDIA's programs."""
    if sys.platform == "darwin":
        return "NVIDIA ships none for macOS"
    if os.path.isfile(os.path.join(sys.prefix, _RECEIPT)):
        return _BY_THE_EXTENSION
    extra = "nvcc" if tool == "nvcc" else "cuda"
    advice = f"Install ptxfit with its extra, ptxfit[{extra}], or a CUDA toolkit"
    if tool in _NOT_IN_A_SMALL_TOOLKIT:
        return f"{advice}; or run `{_install_command()} nvidia-cuda-{tool}`"
    return advice


def _install_command() -> str:
    """An environment that uv has made has no pip."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
