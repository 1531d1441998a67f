"""The launch that Triton's metadata records for the PTX beside it."""

import json
import re
from functools import lru_cache

from ptxfit.hardware.architecture import WARP_SIZE
from ptxfit.hardware.arguments import whole_number
from ptxfit.settings.declaration import Settings
from ptxfit.settings.layers import Layer, Layers
from ptxfit.wording import printable, quoted

_NUM_WARPS = re.compile(r'"\s*+num_warps\s*+"', re.IGNORECASE)
_REMEDY = "Compile the kernel again, or give the figure in a ptxfit comment."


@lru_cache(maxsize=64)
def triton_layers(path: str, text: str) -> Layers:
    """Empty for JSON that is not Triton's."""
    if not _NUM_WARPS.search(text):
        return Layers()
    try:
        metadata = metadata_in(text)
    except (ValueError, RecursionError) as error:
        return Layers((), (printable(f"{path} is not valid JSON: {error}. {_REMEDY}"),), path)
    if not {"num_warps", "shared"} <= metadata.keys():
        return Layers()
    figures: dict[str, int] = {}
    complaints: list[str] = []
    metadata["tmem_size"] = metadata.get("tmem_size") or 0  # Triton has it from 3.4 on.
    for key, least in (("num_warps", 1), ("shared", 0), ("tmem_size", 0)):
        try:
            figures[key] = whole_number(key, metadata[key], least, 10**12)
        except ValueError:
            fault = f"{key}: expected a whole number from {least}, not {quoted(metadata[key])}"
            complaints.append(printable(f"{path}: {fault}. {_REMEDY}"))
    threads = figures.get("num_warps", 0) * WARP_SIZE or None
    shared, columns = figures.get("shared"), figures.get("tmem_size") or None
    settings = Settings(threads=threads, dynamic_shared=shared, tensor_columns=columns)
    name = metadata.get("name")
    layer = Layer("triton", settings, True, name.strip() if isinstance(name, str) else None)
    return Layers((layer,), tuple(complaints), path)


def metadata_in(text: str) -> dict[str, object]:
    """Empty for JSON that is no object. Raises ValueError or RecursionError."""
    document = json.loads(text)
    members = document.items() if isinstance(document, dict) else ()
    return {key.strip().lower(): value for key, value in members}
