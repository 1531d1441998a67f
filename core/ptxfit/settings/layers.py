"""Settings from one place, and the order in which places override each other."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from ptxfit.settings.declaration import SETTINGS, Setting, Settings
from ptxfit.wording import did_you_mean, listed, quoted

Origin = Literal["argument", "comment", "editor"]
Spelling = Literal["key", "attribute", "editor_key"]

_STRONGEST_FIRST: tuple[Origin, ...] = ("argument", "comment", "editor")
_OF_ONE_LAUNCH = ("threads", "dynamic_shared")


class Layer(NamedTuple):
    origin: Origin
    settings: Settings
    is_for_one_kernel: bool = False


class Chosen(NamedTuple):
    """The settings in force for a kernel."""

    settings: Settings
    origins: tuple[tuple[str, Layer], ...]

    def layer_of(self, attribute: str) -> Layer | None:
        return next((layer for name, layer in self.origins if name == attribute), None)


def choose(layers: Iterable[Layer]) -> Chosen:
    ranked = sorted(layers, key=lambda layer: _STRONGEST_FIRST.index(layer.origin))
    # How one kernel is launched says more than a flag that covers them all.
    specific_first = sorted(ranked, key=lambda layer: not layer.is_for_one_kernel)
    origins: dict[str, Layer] = {}
    for attribute in (each.attribute for each in SETTINGS if each.key != "ignore"):
        for layer in specific_first if attribute in _OF_ONE_LAUNCH else ranked:
            if getattr(layer.settings, attribute) is not None:
                origins[attribute] = layer
                break
    chosen = {name: getattr(layer.settings, name) for name, layer in origins.items()}
    ignore = frozenset(code for layer in ranked for code in layer.settings.ignore)
    return Chosen(Settings(**chosen, ignore=ignore), tuple(origins.items()))


def read_settings(given: Mapping[str, object], spelling: Spelling) -> tuple[Settings, list[str]]:
    """The valid settings, and a complaint for each of the others."""
    valid: dict[str, Any] = {}
    complaints: list[str] = []
    for key, value in given.items():
        if value is not None:
            try:
                setting, parsed = read_setting(key, value, spelling)
                valid[setting.attribute] = parsed
            except ValueError as error:
                complaints.append(str(error))
    return Settings(**valid), complaints


def read_setting(key: str, value: object, spelling: Spelling) -> tuple[Setting, Any]:
    """Raises a ValueError that names the key. `spelling` is how advice writes keys."""
    for setting in SETTINGS:
        if _fold(key) in (_fold(setting.key), _fold(setting.flag)):
            try:
                return setting, setting.read(value)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
    keys = [getattr(setting, spelling) for setting in SETTINGS]
    advice = did_you_mean(key, keys, f"The settings are {listed(keys)}.")
    raise ValueError(f"There is no setting {quoted(key)}. {advice}")


def _fold(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")
