"""Record what the commands print and the server replies, to hold a refactoring to it."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import command_lines, output_of
from replies import replies_about

EXAMPLES = Path(__file__).parent.parent / "examples"
# A server mostly waits, so several run at once.
_SERVERS = 6
_LARGEST_SAMPLE = 60_000
_ONE_SAMPLE_IN = 20


def main() -> None:
    parser = argparse.ArgumentParser("recording", description=__doc__)
    parser.add_argument("inputs", type=Path, help="Filled on first use, then used as it is.")
    parser.add_argument("output", type=Path, help="The folder to write the recording to.")
    parser.add_argument("--only", default="", help="Record only what has this in its name.")
    options = parser.parse_args()
    inputs, output = options.inputs.resolve(), options.output.resolve()
    os.environ["PTXFIT_CACHE_DIR"] = str(inputs / ".answers")
    os.environ["TRITON_CACHE_DIR"] = str(inputs / ".triton")
    if not inputs.exists():
        _gather_inputs(inputs)
    os.chdir(inputs)
    output.mkdir(exist_ok=True)

    def record(name: str, make_text: Callable[..., str], *arguments: object) -> None:
        if options.only in name:
            text = make_text(*arguments)
            (output / name.replace("/", "_")[:200]).write_text(text, errors="replace")

    small = sorted(p for p in Path("corpus").rglob("*.ptx") if p.stat().st_size < _LARGEST_SAMPLE)
    samples = [*sorted(Path().glob("[ce][ax]*/*.ptx")), *small[::_ONE_SAMPLE_IN]]
    sources = sorted(Path().glob("[ep][xr]*/**/*.cu"))
    with ThreadPoolExecutor(_SERVERS) as pool:
        files = [*samples, *sources, Path("examples/matmul.py")]
        list(pool.map(lambda path: record(f"server {path}", replies_about, path), files))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = command_lines(samples, sources)
        list(pool.map(lambda lines: record(f"command {lines[0]}", output_of, lines), runs))


def _gather_inputs(inputs: Path) -> None:
    shutil.copytree(EXAMPLES, inputs / "examples")
    for name in ("corpus", "cases", "projects"):
        shutil.copytree(Path(os.environ["PTXFIT_TEST_DATA"], name), inputs / name)
    subprocess.run([sys.executable, inputs / "examples/matmul.py"], check=True)


main()
