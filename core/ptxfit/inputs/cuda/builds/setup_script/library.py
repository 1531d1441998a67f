"""Stands in for the modules and the methods that build scripts use, as on Linux with CUDA."""

import itertools
import os
import re
from functools import partial
from pathlib import PurePath
from typing import Any

from ptxfit.files import is_file
from ptxfit.inputs.cuda.builds.command import Version
from ptxfit.inputs.cuda.builds.evaluating import UNKNOWN, Globber
from ptxfit.inputs.cuda.builds.setup_script.values import (
    Function,
    Imported,
    Object,
    Release,
    is_unknown,
    items_of,
    text_of,
)

_MOST_ITEMS = 5000
_MEMBERS: dict[type, str] = {
    str: "split rsplit splitlines strip lstrip rstrip lower upper replace startswith endswith"
    " isdigit index find partition removeprefix removesuffix",
    list: "append insert remove pop copy index sort",
    dict: "get setdefault update pop copy",
    set: "add discard update union copy",
    Release: "major minor micro",
    PurePath: "parent parents name stem suffix joinpath relative_to with_suffix as_posix",
}
_SAME_ON_EVERY_RUN: dict[str, Any] = {
    "os.name": "posix",
    "os.sep": "/",
    "os.path.sep": "/",
    "os.path.curdir": ".",
    "sys.platform": "linux",
    "platform.system": lambda: "Linux",
    "platform.machine": lambda: "x86_64",
    "torch.__version__": "2.9.0",
    "torch.version.hip": None,
    "torch.cuda.is_available": lambda: True,
    "torch._C._GLIBCXX_USE_CXX11_ABI": True,
    "torch.utils.cpp_extension.CUDA_HOME": UNKNOWN,
    "torch.utils.cpp_extension.ROCM_HOME": None,
    "torch.utils.cpp_extension.HIP_HOME": None,
    "torch.utils.cpp_extension.IS_HIP_EXTENSION": False,
    "torch.utils.cpp_extension.IS_WINDOWS": False,
    "os.path.join": lambda *parts: os.path.join(*map(text_of, parts)),
    "itertools.product": lambda *lists: list(
        itertools.islice(itertools.product(*map(items_of, lists)), _MOST_ITEMS)
    ),
    "str": text_of,
    "list": lambda items=(): items_of(items),
    "tuple": lambda items=(): tuple(items_of(items)),
    "set": lambda items=(): set(items_of(items)),
    "sorted": lambda items, **order: sorted(items_of(items), **order),
    "enumerate": lambda items: list(enumerate(items_of(items))),
    "zip": lambda *lists: list(zip(*map(items_of, lists), strict=False)),
    "map": lambda function, items: [function(item) for item in items_of(items)],
    "any": lambda items: any(item and not is_unknown(item) for item in items_of(items)),
    "range": lambda *bounds: list(range(*bounds)[:_MOST_ITEMS]),
    "dict": dict,
}


class Library:
    def __init__(self, folder: str, toolkit: Version) -> None:
        """`folder` is where the script runs."""
        self.folder, self.environment = folder, dict[str, Any]()
        self._files, release = Globber(folder), f"{toolkit[0]}.{toolkit[1]}"
        banner = f"Cuda compilation tools, release {release}, V{release}.0\n"
        of_known_values: dict[str, Function] = {
            **{each.__name__: each for each in (int, float, bool, len, min, max, all)},
            **{
                f"os.path.{name}": getattr(os.path, name)
                for name in ("dirname", "basename", "splitext", "split", "normpath")
            },
            **dict.fromkeys(["os.path.abspath", "os.path.realpath"], self._absolute),
            **dict.fromkeys(["packaging.version.parse", "packaging.version.Version"], _release),
            **dict.fromkeys(["glob.glob", "glob.iglob"], lambda pattern, **_: self._glob(pattern)),
            "os.path.isfile": lambda path: is_file(self._absolute(path)),
            "os.path.relpath": lambda path, start=".": os.path.relpath(
                self._absolute(path), self._absolute(start)
            ),
            "os.listdir": lambda path: [os.path.basename(p) for p in self._glob(f"{path}/*")],
            "os.getcwd": lambda: folder,
            "pathlib.Path": PurePath,
            "pathlib.Path.cwd": lambda: PurePath(folder),
        }
        self.names = _SAME_ON_EVERY_RUN | {
            **{name: partial(_if_known, function) for name, function in of_known_values.items()},
            **dict.fromkeys(["os.path.exists", "os.path.isdir"], self._exists),
            "types.SimpleNamespace": Object({}),
            "os.environ": self.environment,
            "os.getenv": lambda key, default=None: self.environment.get(key, default),
            "sys.argv": ["setup.py", "install"],
            "torch.version.cuda": release,
            "subprocess.check_output": lambda words, **_: (
                banner if text_of(words[0]).endswith("nvcc") else UNKNOWN
            ),
        }

    def named(self, name: str) -> Any:
        return self.names.get(name, Imported(name))

    def attribute(self, owner: Any, name: str) -> Any:
        """Only the members listed here are ever taken from a real object."""
        if isinstance(owner, Imported):
            return self.named(f"{owner.name}.{name}")
        if isinstance(owner, Object):
            if name in owner.attributes or not owner.of_class:
                return owner.attributes[name]
            member = owner.of_class.attributes[name]
            return partial(member, owner) if callable(member) else member
        if is_unknown(owner):
            return UNKNOWN
        if any(isinstance(owner, kind) and name in _MEMBERS[kind].split() for kind in _MEMBERS):
            return tuple(owner.parents) if name == "parents" else getattr(owner, name)
        match owner, name:
            case list(), "extend":
                return lambda items: owner.extend(items_of(items))
            case dict(), "items" | "keys" | "values":
                return lambda: list(getattr(owner, name)())
            case str(), "join":
                return lambda items: owner.join(map(text_of, items_of(items)[:_MOST_ITEMS]))
            case str(), "format":
                return partial(_format, owner)
            case str(), "decode":
                return lambda *_: owner
            case PurePath(), "resolve" | "absolute":
                return lambda: PurePath(self._absolute(owner))
            case PurePath(), "exists" | "is_dir" | "is_file":
                return lambda: self._exists(owner)
            case PurePath(), "glob" | "rglob":
                start = owner / "**" if name == "rglob" else owner
                return lambda pattern: list(map(PurePath, self._glob(start / pattern)))
        return UNKNOWN

    def _absolute(self, path: str | PurePath) -> str:
        return os.path.normpath(os.path.join(self.folder, path))

    def _exists(self, path: str | PurePath) -> bool:
        """Of the unknown paths, only the toolkit's and nvcc's are taken to be there."""
        if is_unknown(path):
            return text_of(path).endswith((UNKNOWN, "nvcc"))
        return bool(self._glob(path))

    def _glob(self, pattern: str | PurePath) -> list[str]:
        # The script's own folder is no pattern, whatever characters its name has.
        text, folder = (
            text_of(pattern).replace(os.sep, "/"),
            self.folder.replace(os.sep, "/"),
        )
        start = folder + "/" if text.startswith(folder + "/") else ""
        return [start + path for path in self._files.paths(text.removeprefix(start))]


def _if_known(function: Function, *arguments: Any, **keywords: Any) -> Any:
    return UNKNOWN if any(map(is_unknown, arguments)) else function(*arguments, **keywords)


def _release(text: str) -> Release:
    return Release(*map(int, re.findall(r"\d+", text.partition("+")[0])[:3]))


def _format(template: str, /, *arguments: Any, **keywords: Any) -> str:
    in_order = iter(arguments)

    def field(found: re.Match[str]) -> str:
        if found[1].isdigit():
            return text_of(arguments[int(found[1])])
        return text_of(keywords.get(found[1], UNKNOWN) if found[1] else next(in_order, UNKNOWN))

    return re.sub(r"\{([^{}]*)\}", field, template)
