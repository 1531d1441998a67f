"""The share of FFMA that the bank rules flag in SGEMMs. Needs nvcc, ptxas and nvdisasm.

ptxas avoids conflicts, so a rule that flags many instructions is wrong. The kernels are
`examples/sgemm.cu` and the seven tilings in `sgemms.cu`. The last two columns apply wrong rules for
comparison: one that ignores `.reuse`, and the four banks of Maxwell.
"""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
GPUS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")


def ptxfit(text: str, *arguments: str) -> dict:
    command = [sys.executable, "-m", "ptxfit", *arguments, "-", "--format=json"]
    return json.loads(subprocess.check_output(command, input=text, text=True))


def listings(source: Path, gpu: str) -> list[list[dict]]:
    command = ["nvcc", "-ptx", f"-arch={gpu}", source.name, "-o", "-"]
    text = subprocess.check_output(command, cwd=source.parent, text=True)
    kernels = ptxfit(text, "sass", "--kernel=*")["files"][0]["kernels"]
    return [kernel["listings"][0]["instructions"] for kernel in kernels]


def flagged(instructions: list[dict]) -> float:
    fmas = [each.get("trace", each) for each in instructions if "FFMA" in each["text"]]
    return sum(each["conflict"] for each in fmas) / len(fmas)


def main() -> None:
    wrong_rules = "All, without `.reuse` | All, by four banks"
    print(f"| GPU | All eight | Worst of `sgemms.cu` | `sgemm.cu` | {wrong_rules} |")
    for gpu in GPUS:
        tilings = listings(HERE / "sgemms.cu", gpu)
        (example,) = listings(HERE.parent / "examples/sgemm.cu", gpu)
        every = [each for listing in (*tilings, example) for each in listing]
        code = "\n".join(each["text"] for each in every)
        bare = ptxfit(code.replace(".reuse", ""), "banks", f"--gpu={gpu}")["instructions"]
        four = ptxfit(code, "banks")["instructions"]
        shares = flagged(every), max(map(flagged, tilings)), *map(flagged, (example, bare, four))
        print(f"| {gpu} | {' | '.join(f'{each:.1%}' for each in shares)} |")


if __name__ == "__main__":
    main()
