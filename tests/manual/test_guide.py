"""The guide, followed from its first step to its last."""

import re
import shutil

from test_editor_examples import kernel_as_shown
from test_examples import arguments_of, steps_of

from ptxfit.cli import main
from support import ROOT
from support.manual import GUIDE, follows


@follows(GUIDE)
async def test_the_guide(example, nvcc, nvdisasm, tmp_path, monkeypatch, capsys):
    (tmp_path / "docs").mkdir()
    path = shutil.copy(ROOT / "docs/flip.cu", tmp_path / "docs/flip.cu")
    monkeypatch.chdir(tmp_path)
    for step in example:
        if step.language == "diff":
            old, new = re.fullmatch(r"-(.*\n)\+(.*\n)", step.text).groups()
            assert old in path.read_text(), step
            path.write_text(path.read_text().replace(old, new))
        elif step.language == "text":
            shown = await kernel_as_shown(path, "cuda", {"gpus": ["A100"], "compileCuda": True})
            assert shown.partition("\n")[2] == step.text, step
        else:
            ((command, output),) = steps_of(step)
            assert main(arguments_of(command)) == ("[regression]" in output), step
            assert capsys.readouterr().out == output, step
