"""From the keys and values that a user gave to `Settings`, with a complaint for each bad one."""

from collections.abc import Mapping
from typing import Any, Literal

from ptxfit.settings.declaration import SETTINGS, Setting, Settings
from ptxfit.settings.values import as_list, read_block
from ptxfit.wording import did_you_mean, listed, quoted

Spelling = Literal["key", "attribute", "editor_key"]

# Advice on each takes a search, and a list with this many is no list of the setting's.
_MOST_BAD_MEMBERS = 20
_BY_FOLDED_KEY = {
    key.replace("-", ""): setting for setting in SETTINGS for key in (setting.key, setting.flag)
}
_OF_A_WHOLE_FILE = {
    "cuda-flags": "a file is compiled as a whole",
    "baseline": "a file's kernels share one baseline",
}


class SettingsReader:
    """Of two values the later wins, and lists add up. `spelling` is how advice writes keys."""

    def __init__(self, spelling: Spelling, is_for_one_kernel: bool = False) -> None:
        self._is_for_one_kernel = is_for_one_kernel
        self._spelling = spelling
        self._valid: dict[str, Any] = {}

    @property
    def settings(self) -> Settings:
        return Settings(**self._valid)

    def read(self, key: str, value: object) -> list[str]:
        """The complaints, each of which names the key. A list keeps its good members."""
        setting = _BY_FOLDED_KEY.get(folded(key))
        if setting is None:
            keys = [getattr(each, self._spelling) for each in SETTINGS]
            advice = did_you_mean(key, keys, f"The settings are {listed(keys)}.")
            return [f"There is no setting {quoted(key)}. {advice}"]
        if setting.key in _OF_A_WHOLE_FILE and self._is_for_one_kernel:
            return [f"{key}: {_OF_A_WHOLE_FILE[setting.key]}. Move it to the top of ptxfit.toml."]
        complaints: list[str] = []
        for member in _members(setting, value):
            try:
                self._keep(setting, setting.read(member))
                if setting.key == "threads":
                    self._valid["block"] = read_block(member)
            except ValueError as error:
                complaints.append(f"{key}: {error}")
                if len(complaints) == _MOST_BAD_MEMBERS:
                    break
        return complaints

    def _keep(self, setting: Setting, value: Any) -> None:
        if setting.is_list and (earlier := self._valid.get(setting.attribute)):
            value = type(earlier)(dict.fromkeys([*earlier, *(value or ())]))
        self._valid[setting.attribute] = value


def read_settings(given: Mapping[str, object], spelling: Spelling) -> tuple[Settings, list[str]]:
    """The valid settings, and a complaint for each of the others. None is no value."""
    reader = SettingsReader(spelling)
    stated = ((key, value) for key, value in given.items() if value is not None)
    complaints = [each for key, value in stated for each in reader.read(key, value)]
    return reader.settings, complaints


def folded(key: str) -> str:
    return key.strip().lower().replace("-", "").replace("_", "")


def _members(setting: Setting, value: object) -> list[object]:
    try:
        return [[each] for each in as_list(value, "")] if setting.is_list else [value]
    except ValueError:
        return [value]  # The setting's own reader has the better complaint.
