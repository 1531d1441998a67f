"""Analyses of an input, with no driver."""

import math

from ptxfit.inputs import PTX
from ptxfit.inputs.base import InputFile
from ptxfit.toolchain.jobs import JobResults, NotYet
from ptxfit.toolchain.search import FoundTools
from ptxfit.toolchain.tools import Tools, Workbench


def idle_tools():
    """Tools for jobs that run no program."""
    return Tools(Workbench(is_guarded=False, is_cached=False), FoundTools(()))


def ptx_input(text):
    return PTX.load()(InputFile(None, text, (), None))


def without_tools(source):
    """The analysis while ptxas has yet to answer."""
    known, tools = {}, idle_tools()
    while True:
        results = JobResults(known, tools, math.inf, waits_for_tools=False)
        try:
            return source.analyze(results)
        except NotYet:
            known |= {key: job.run(tools, None) for key, job in results.missing().items()}
