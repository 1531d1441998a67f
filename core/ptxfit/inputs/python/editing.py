"""Keeps an input for each string of an open file, from edit to edit."""

from ptxfit.inputs.base import InputFile
from ptxfit.inputs.cuda.texts import common_start
from ptxfit.inputs.python.cuda_strings import CudaString, cuda_strings_in
from ptxfit.inputs.python.string_input import StringInput
from ptxfit.syntax.piece import LINE_END


class OpenStrings:
    def __init__(self) -> None:
        self._inputs: list[StringInput] = []
        self._last_valid: tuple[str, list[CudaString]] = "", []

    def inputs_for(self, file: InputFile) -> list[StringInput]:
        if (strings := cuda_strings_in(file.text)) is None:
            strings = _untouched(*self._last_valid, file.text)
        else:
            self._last_valid = file.text, strings
        earlier, self._inputs = self._inputs, []
        by_code = {_code_of(each.string): each for each in earlier}
        same = [by_code.pop(_code_of(each), None) for each in strings]
        edited = list(by_code.values())
        for string, known in zip(strings, same, strict=True):
            if known is None and (alike := [e for e in edited if e.string.flags == string.flags]):
                edited.remove(known := alike[0])
            self._inputs.append(own := known or StringInput(file, string))
            own.file, own.string = file, string
        return self._inputs


def _code_of(string: CudaString) -> object:
    return string.flags, string.text.lstrip()


def _untouched(valid: str, strings: list[CudaString], now: str) -> list[CudaString]:
    """While the Python is half typed, return the strings that the edit has at most moved."""
    old, new = LINE_END.split(valid), LINE_END.split(now)
    above = common_start(old, new)
    below = common_start(old[above:][::-1], new[above:][::-1])

    def moved(text: str) -> str:
        lines = text.split("\n")
        rest = lines[len(old) - below :]
        return (
            "\n".join([*lines[:above], *[""] * (len(new) - below - above), *rest]) if rest else text
        )

    return [
        each._replace(
            text=moved(each.text), device_code=each.device_code and moved(each.device_code)
        )
        for each in strings
        if not "".join(each.text.split("\n")[above : len(old) - below]).strip()
    ]
