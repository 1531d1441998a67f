"""The command lines to record."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_CHECK_FORMATS = ("text", "json", "github", "sarif", "markdown")
_EVERY_KIND = "examples/matmul.py examples/sgemm.cu examples/transpose.cu examples cases"
_TWO_GPUS = "--gpu A100 --gpu H100"


def command_lines(samples: list[Path], sources: list[Path]) -> Iterator[list[str]]:
    """Yield groups of command lines. Those of one group run in order."""
    for corpus in ("corpus/compiled", "corpus/public"):
        yield [f"report {corpus} --format json"]
        yield [f"report {corpus} --register-source estimated"]
    for path in samples:
        yield [
            f"explain {path} --kernel *",
            f"explain {path} --kernel * --format json --register-source estimated",
            f"sweep {path} --kernel *",
            f"sass {path} --kernel *",
        ]
    for path in sources:
        yield [
            f"report {path} {_TWO_GPUS} --maxrregcount 40",
            f"check {path} --format json --enable bank-conflict",
            f"explain {path} --kernel *",
            f"explain {path} --kernel * --format json",
            f"sweep {path} --kernel *",
        ]
    for form in ("text", "json"):
        for command in ("explain", "sweep", "sass"):
            yield [f"{command} examples/sgemm.ptx --kernel * {_TWO_GPUS} --format {form}"]
            yield [f"{command} examples/sgemm.cu --kernel * {_TWO_GPUS} --format {form}"]
            yield [f"{command} examples/matmul.py --format {form}"]
        for flags in ("", "--register-source estimated", "--gpu T4 --kernel s* --kernel m*"):
            yield [f"report {_EVERY_KIND} {flags} --format {form}"]
            yield [f"report --triton-cache {flags} --format {form}"]
        yield [f"calc --gpu H100 --threads 96 --registers 90 --format {form}"]
        yield [f"banks R2 R6 R10 --format {form}", f"gpus --format {form}"]
    for database in sorted(Path("projects").rglob("compile_commands.json")):
        yield [f"report --compile-commands {database}"]
    for form in _CHECK_FORMATS:
        gate = f"check {_EVERY_KIND} {_TWO_GPUS} --format {form}"
        held = f"{gate} --baseline .{form}.json"
        yield [gate, f"{held} --update-baseline", held, f"{held} --maxrregcount 24 --threads 100"]
        Path(f".{form}.json").unlink(missing_ok=True)


def output_of(lines: list[str]) -> str:
    """Run each line, and return its exit status and all that it printed."""
    parts = []
    for line in lines:
        command = [sys.executable, "-m", "ptxfit", *line.split()]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        parts.append(f"$ {line}\nstatus {run.returncode}\n{run.stdout}stderr:\n{run.stderr}")
    return "\n".join(parts)
