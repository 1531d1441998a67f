"""Each setting, declared once. Flags, keywords, comments, files and editors all read this table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ptxfit.hardware.gpus import Gpu
from ptxfit.settings import values


@dataclass(frozen=True, slots=True)
class Settings:
    """What one place says. None means that it says nothing."""

    gpus: tuple[Gpu, ...] | None = None
    threads: int | None = None
    dynamic_shared: int | None = None
    target_occupancy: float | None = None
    register_source: values.SourceChoice | None = None
    maxrregcount: int | None = None
    carveout: int | None = None
    ignore: frozenset[str] = frozenset()
    enable: frozenset[str] = frozenset()


class Setting(NamedTuple):
    key: str
    read: Callable[[object], object]
    summary: str
    is_list: bool = False

    @property
    def attribute(self) -> str:
        """Its name in `Settings`, and its keyword in Python."""
        return self.key.replace("-", "_")

    @property
    def flag(self) -> str:
        """Each use of a list's flag gives one member, hence `--gpu`."""
        return "--" + (self.key.removesuffix("s") if self.is_list else self.key)

    @property
    def editor_key(self) -> str:
        first, *rest = self.key.split("-")
        return first + "".join(word.title() for word in rest)


SETTINGS = (
    Setting(
        "gpus",
        values.read_gpus,
        "The GPUs to fit, such as H100, RTX 4090, sm_90a or 9.0. Default: the file's .target.",
        is_list=True,
    ),
    Setting(
        "threads",
        values.read_threads,
        "Threads per block, such as 256 or 16x16. Default: .reqntid or .maxntid, else 256.",
    ),
    Setting(
        "dynamic-shared",
        values.read_byte_size,
        "Dynamic shared memory per block, such as 49152 or 48K. Default: none, or unknown.",
    ),
    Setting(
        "target-occupancy",
        values.read_target_occupancy,
        "Kernels below this are flagged, such as 75% or 0.75. Default: 50%.",
    ),
    Setting(
        "register-source",
        values.read_register_source,
        "Where registers come from: ptxas, estimated or declared. Default: auto, ptxas if it can.",
    ),
    Setting(
        "maxrregcount",
        values.read_register_count,
        "The register cap that you give ptxas. A kernel's own bounds override it.",
    ),
    Setting(
        "carveout",
        values.read_carveout,
        "The percentage of the SM's shared memory that the kernel prefers. Default: all of it.",
    ),
    Setting("ignore", values.read_rule_codes, "Codes of rules to silence.", is_list=True),
    Setting(
        "enable",
        values.read_rule_codes,
        "Codes of rules to turn on, where a weaker setting silences them.",
        is_list=True,
    ),
)
