import pytest

from ptxfit.findings import Unavailable
from ptxfit.settings.saving import save_gpus

TABLE = '[[kernel]]\nmatch = "a*"\ngpus = ["T4"]\n'
PROJECT = '[project]\nname = "p"\n\n[tool.ptxfit]\nthreads = 64\n'


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("ptxfit.toml", None, 'gpus = ["H100"]\n'),
        (
            "ptxfit.toml",
            '# Ours\r\nGPUs = "A100"  # why\r\n',
            '# Ours\r\nGPUs = ["H100"]  # why\r\n',
        ),
        ("ptxfit.toml", '\ufeffgpu = "T4"\ngpus = ["L4"]\n', 'gpu = ["H100"]\n'),
        ("ptxfit.toml", TABLE, f'gpus = ["H100"]\n{TABLE}'),
        ("pyproject.toml", PROJECT, f'{PROJECT}gpus = ["H100"]\n'),
    ],
)
def test_the_gpus_go_into_the_file_that_applies_and_the_rest_stays(tmp_path, name, before, after):
    if before is not None:
        (tmp_path / name).write_bytes(before.encode())
    saved = save_gpus(["H100"], str(tmp_path / "src/k.cu"), str(tmp_path))
    assert saved == str(tmp_path / name)
    assert (tmp_path / name).read_bytes().decode() == after


@pytest.mark.parametrize(
    ("name", "text"),
    [("ptxfit.toml", "gpus = ["), ("pyproject.toml", "[Tool.Ptxfit]\nthreads = 64\n")],
)
def test_a_file_in_which_the_gpus_would_not_count_is_left_alone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert isinstance(save_gpus(["H100"], None, str(tmp_path)), Unavailable)
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]
