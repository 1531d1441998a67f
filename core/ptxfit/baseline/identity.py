"""Names by which a kernel is known again in another build."""

import re
from functools import lru_cache

from ptxfit.model.names import MOST_NAMES_KEPT, bare_name, display_name

_OF_ONE_BUILD = re.compile(
    "|".join(
        (
            # nvcc's private scopes, which hold a hash of the file's path.
            r"\(anonymous namespace\)::|\b_(?:INTERNAL|GLOBAL__N)_\w++::",
            r"(?:(?<=_INTERNAL_)|(?<=_GLOBAL__N__)|(?<=_cu_))[0-9a-f]{8}",  # Still mangled.
            r"\b(?:CUB|THRUST)_[0-9]\w++::",  # Their version, and the build's architectures.
            r"(?<=::)__[0-9]++::",  # The ABI of libcu++.
            r"(?<=\A__omp_offloading)_[0-9a-f]++_[0-9a-f]++",
            r"_[0-9a-f]{8}(?=_cuda_kernel_(?:for|back)ward\Z)",  # Warp.
            r"\[abi:[^]\[]*+\]",  # Numba.
            r"::h[0-9a-f]{16}\Z",  # Rust.
        )
    )
)
_CLANGS_SUFFIX = re.compile(r"(?:__(?:intern|static|anon)__|_\$_llvm_\$_)[0-9a-f]++\Z")
_HEXADECIMAL = re.compile(r"(?<![^\W_])[0-9a-f]{8,}+(?![^\W_])")
_SPELLS_TYPES = re.compile(r"(?:b?f(?:4|8|16|32|64))+")
_INTEGER_TYPE = re.compile(r"\b(?:unsigned|signed|short|int|long)\b(?: (?:short|int|long)\b)*")


@lru_cache(maxsize=MOST_NAMES_KEPT)
def stable_name(name: str) -> str:
    """Demangled, and without what a compiler is known to vary from build to build."""
    return _OF_ONE_BUILD.sub("", display_name(_CLANGS_SUFFIX.sub("", name))) or name


@lru_cache(maxsize=MOST_NAMES_KEPT)
def likenesses(stable: str) -> tuple[str, str, str, str]:
    """Ever looser: itself, without any hash, without parameters, with any integer types."""
    unhashed = _HEXADECIMAL.sub(lambda found: "#" if _is_a_hash(found[0]) else found[0], stable)
    bare = bare_name(unhashed, True)
    return _key(stable), _key(unhashed), _key(bare), _key(_INTEGER_TYPE.sub("int", bare))


def _is_a_hash(word: str) -> bool:
    return not (word.isdigit() or _SPELLS_TYPES.fullmatch(word))


def _key(name: str) -> str:
    """Versions of the demangler differ in their spaces."""
    return name.replace(" ", "")
