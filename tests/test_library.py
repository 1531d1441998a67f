import dataclasses
import inspect
import pickle
import subprocess
import sys

import pytest

import ptxfit
from ptxfit.settings.declaration import SETTINGS
from support import holding, kernel, module

MANGLED = ["_Z5saxpyifPKfPf", "_ZN2ns4scanIiEEvPT_", "_ZN2ns4scanIfEEvPT_", "f", "_Z9"]
TEXT = module(*(kernel(name=name) for name in MANGLED))


def test_kernels_are_in_source_order_with_readable_names():
    kernels = ptxfit.parse(TEXT).kernels
    assert [each.line for each in kernels] == [4, 10, 16, 22, 28]
    assert [each.display_name for each in kernels] == [
        "saxpy(int, float, float const*, float*)",
        "void ns::scan<int>(int*)",
        "void ns::scan<float>(float*)",
        "f",
        "_Z9",
    ]


@pytest.mark.parametrize("read", [ptxfit.parse, ptxfit.analyze])
def test_a_kernel_is_found_by_any_name_that_is_its_alone(read):
    assert read(TEXT).kernel("saxpy").name == MANGLED[0]
    assert read(TEXT).kernel("ns::scan<float>").name == MANGLED[2]
    with pytest.raises(KeyError, match="could be"):
        read(TEXT).kernel("scan")
    with pytest.raises(KeyError, match="Did you mean 'saxpy'"):
        read(TEXT).kernel("saxby")


def test_results_are_frozen_and_pickle():
    report = ptxfit.analyze(module(holding(120)), gpus=["A100", "H100"], path="k.ptx")
    copy = pickle.loads(pickle.dumps(report))
    assert (copy, hash(copy)) == (report, hash(report))
    assert copy.kernel("k").results[0].occupancy.gain.registers.value == 80
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.kernel("k").results[0].barriers = 1


def test_every_setting_is_a_keyword_that_defaults_to_none():
    parameters = inspect.signature(ptxfit.analyze).parameters
    assert {parameters[each.attribute].default for each in SETTINGS} == {None}


def test_importing_loads_neither_lsp_nor_the_command_line():
    code = "import ptxfit, sys; print({'pygls', 'lsprotocol', 'argparse'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_name_too_deep_for_the_demangler_stays_mangled():
    name = "_Z1f" + "P" * 100_000 + "i"
    assert ptxfit.parse(kernel(name=name)).kernels[0].display_name == name
