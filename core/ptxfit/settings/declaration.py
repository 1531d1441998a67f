"""Each setting, declared once. Flags, keywords, comments, files and editors all read this table."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from ptxfit.hardware.gpus import Gpu
from ptxfit.hardware.shapes import Shape
from ptxfit.settings import values

PressureHints = Literal["off", "peaks", "all"]
Schema = Mapping[str, object]
"""JSON Schema, for an editor's form."""

_NAMES: Schema = {"type": ["array"], "items": {"type": "string"}}
_PATH: Schema = {"type": ["string"]}


@dataclass(frozen=True, slots=True)
class Settings:
    """What one place says. None means that it says nothing."""

    gpus: tuple[Gpu, ...] | None = None
    threads: int | None = None
    block: Shape | None = None
    """The axes of `threads`, as they were written."""
    dynamic_shared: int | None = None
    target_occupancy: float | None = None
    register_source: values.SourceChoice | None = None
    maxrregcount: int | None = None
    carveout: int | None = None
    ignore: frozenset[str] = frozenset()
    enable: frozenset[str] = frozenset()
    cuda_flags: tuple[str, ...] | None = None
    baseline: str | None = None
    tensor_columns: int | None = None
    """No setting of the user's: only Triton's metadata gives it."""

    def seen_from(self, folder: str) -> "Settings":
        """With a relative path starting there."""
        if self.baseline is None:
            return self
        return replace(self, baseline=os.path.normpath(os.path.join(folder, self.baseline)))


class Setting(NamedTuple):
    key: str
    read: Callable[[object], object]
    summary: str
    schema: Schema

    @property
    def is_list(self) -> bool:
        return self.schema is _NAMES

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


class EditorSetting(NamedTuple):
    """One that only an editor has."""

    editor_key: str
    summary: str
    schema: Schema
    chooses_a_program: bool = False
    """Then only the user may set it, never a workspace."""


SETTINGS = (
    Setting(
        "gpus",
        values.read_gpus,
        "The GPUs to work out occupancy for, such as H100, RTX 4090, sm_90a or 9.0. Default: "
        "the file's own.",
        _NAMES,
    ),
    Setting(
        "threads",
        values.read_threads,
        "Threads per block, such as 256 or 16x16. Default: .reqntid or .maxntid, else 256.",
        {"type": ["integer", "string"]},
    ),
    Setting(
        "dynamic-shared",
        values.read_byte_size,
        "Dynamic shared memory per block, such as 49152 or 48K. Default: none, or unknown.",
        {"type": ["integer", "string"]},
    ),
    Setting(
        "target-occupancy",
        values.read_target_occupancy,
        "Kernels below this occupancy get a warning. For example, 75% or 0.75. Default: 50%.",
        {"type": ["number", "string"]},
    ),
    Setting(
        "register-source",
        values.read_register_source,
        "Where registers come from: ptxas, estimated or declared. Default: auto, ptxas if it can.",
        {"type": ["string"], "enum": values.SOURCE_CHOICES},
    ),
    Setting(
        "maxrregcount",
        values.read_register_count,
        "The register cap that you give ptxas. A kernel's own bounds override it.",
        {"type": ["integer"], "minimum": 1},
    ),
    Setting(
        "carveout",
        values.read_carveout,
        "The percentage of the SM's shared memory that the kernel prefers. Default: all of it.",
        {"type": ["integer"], "minimum": 0, "maximum": 100},
    ),
    Setting("ignore", values.read_rule_codes, "Codes of rules to silence.", _NAMES),
    Setting(
        "enable",
        values.read_rule_codes,
        "Codes of rules to turn on, such as register-cliff and bank-conflict, or to let fail "
        "`ptxfit check`.",
        _NAMES,
    ),
    Setting(
        "cuda-flags",
        values.read_flags,
        "nvcc's flags for CUDA source, such as -Iinclude -DN=4, after those of the build and in "
        "place of a guess. Those that are not on the allow-list are dropped.",
        {"type": ["array", "string"], "items": {"type": "string"}},
    ),
    Setting(
        "baseline",
        values.read_path,
        "The file of recorded figures to compare with, which `ptxfit check --update-baseline` "
        "writes.",
        _PATH,
    ),
)

EDITOR_SETTINGS = (
    EditorSetting(
        "pressureHints",
        "Where to show live registers: off, peaks (each function's peak and loop heads) or all "
        "(every line). Default: peaks.",
        {"type": ["string"], "enum": get_args(PressureHints)},
    ),
    EditorSetting(
        "serverPath",
        "The absolute path of ptxfit-server. Default: the one on PATH, or where uv, pipx or the "
        "extension installed it.",
        _PATH,
        chooses_a_program=True,
    ),
    EditorSetting(
        "ptxasPath",
        "The absolute path of ptxas. Default: the first that can build the file, from PATH, the "
        "CUDA toolkit or NVIDIA's wheels.",
        _PATH,
        chooses_a_program=True,
    ),
    EditorSetting(
        "compileCuda",
        "Whether to compile open CUDA files with nvcc, for their figures. Default: in a trusted "
        "workspace. An untrusted one is never compiled.",
        {"type": ["boolean"]},
        chooses_a_program=True,
    ),
)
