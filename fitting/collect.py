"""Makes the labelled kernels to fit to: `python -m fitting.collect FOLDER [PROJECT...]`.

FOLDER gets one subfolder for each project, with its kernels and their `truth.jsonl`.
"""

import json
import os
import random
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy import counts_in
from fitting.samples import Sample, draw, varied
from fitting.wheels import WHEELS, modules_of

# The dependency groups pin these programs.
_TOOLS = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "bin")
_SHARE_WITH_NEW_BOUNDS = 0.25


def samples_of(project: str, downloads: Path) -> Iterator[Sample]:
    rng, wheel = random.Random(project), WHEELS[project]
    for text in draw(modules_of(wheel, downloads, _TOOLS / "cuobjdump"), wheel.kernels, rng):
        yield varied(text, rng, _SHARE_WITH_NEW_BOUNDS)


def label(project: str, folder: Path) -> None:
    (folder / project).mkdir(parents=True, exist_ok=True)
    rows = []
    for number, (text, arch) in enumerate(samples_of(project, folder / "wheels")):
        path = folder / project / f"{number}.ptx"
        path.write_text(re.sub(r"\.version 9\.\d", ".version 9.0", text))
        command = [str(_TOOLS / "ptxas"), "-v", f"-arch={arch}", "-o", os.devnull, str(path)]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            path.unlink()
            continue
        for kernel, registers in counts_in(run.stderr).items():
            row = {"file": path.name, "arch": arch, "kernel": kernel, "registers": registers}
            rows.append(json.dumps(row) + "\n")
    (folder / project / "truth.jsonl").write_text("".join(rows))
    print(f"{project}: {len(rows)} kernels", flush=True)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for project in sys.argv[2:] or WHEELS:
        label(project, Path(sys.argv[1]).resolve())


if __name__ == "__main__":
    main()
