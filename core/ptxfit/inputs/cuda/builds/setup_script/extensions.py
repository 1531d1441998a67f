"""The calls that declare an extension, and the arguments that nvcc gets for each."""

import re
from typing import Any, NamedTuple

from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, known_words
from ptxfit.inputs.cuda.builds.setup_script.values import Function, Object, items_of, text_of
from ptxfit.settings.shell_words import split_portable_words

_ADDED_BY_TORCH = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "--expt-relaxed-constexpr",
    "-DTORCH_API_INCLUDE_EXTENSION_H",
]


class Extension(NamedTuple):
    sources: list[str]
    flags: list[str]
    is_for_torch: bool

    def words(self, arch_list: str) -> tuple[str, ...]:
        """`arch_list` is the value of TORCH_CUDA_ARCH_LIST."""
        words = known_words(self.flags)
        has_arch = any("arch" in word and "TORCH_EXTENSION_NAME" not in word for word in self.flags)
        if has_arch or not self.is_for_torch:
            return words
        targets = set[str]()
        for major, minor, ptx in re.findall(r"(\d{1,2})\.(\d[af]?)(\+PTX)?", arch_list):
            start = f"-gencode=arch=compute_{major}{minor},code="
            targets |= {
                f"{start}{kind}_{major}{minor}" for kind in ("sm", "compute" if ptx else "sm")
            }
        return (*words, *sorted(targets))


def declarers(found: list[Extension]) -> dict[str, Function]:
    """Return stand-ins, by dotted name, that add the extensions they are given to the list."""

    def for_torch(name: Any, sources: Any, *_: Any, **options: Any) -> Object:
        named = f"-DTORCH_EXTENSION_NAME={text_of(name).rpartition('.')[2]}"
        return declare(sources, options, [*_ADDED_BY_TORCH, named])

    def plain(name: Any, sources: Any, *_: Any, **options: Any) -> Object:
        flags = options.get("extra_compile_args")
        is_cuda = isinstance(flags, dict) and "nvcc" in flags
        return declare(sources, options, []) if is_cuda else Object(options)

    def load(name: Any, sources: Any, *flags: Any, **options: Any) -> str:
        own = _texts(options.get("extra_cuda_cflags", flags[1] if flags[1:] else None))
        # PyTorch joins these with spaces for a shell, where BuildExtension quotes each one.
        words = [word for flag in own for word in split_portable_words(flag)]
        folders = options.get("extra_include_paths")
        sources = [sources] if isinstance(sources, str) else sources
        for_torch(name, sources, extra_compile_args=words, include_dirs=folders)
        return UNKNOWN

    def declare(sources: Any, options: dict[str, Any], added: list[str]) -> Object:
        words = [f"-I{folder}" for folder in _texts(options.get("include_dirs"))]
        for macro in items_of(options.get("define_macros") or []):
            name, value, *_ = [*items_of(macro), UNKNOWN, UNKNOWN]
            words.append(f"-D{text_of(name)}" + ("" if value is None else f"={text_of(value)}"))
        words += [f"-U{name}" for name in _texts(options.get("undef_macros"))]
        own = options.get("extra_compile_args")
        own = own.get("nvcc") if isinstance(own, dict) else own
        found.append(Extension(_texts(sources), words + added + _texts(own), bool(added)))
        return Object(options)

    modules = ("setuptools", "setuptools.extension", "distutils.core", "distutils.extension")
    return {
        "torch.utils.cpp_extension.CUDAExtension": for_torch,
        "torch.utils.cpp_extension.load": load,
        **{f"{module}.Extension": plain for module in modules},
    }


def _texts(values: Any) -> list[str]:
    return [text_of(value) for value in items_of(values or [])]
