"""The share of the example SGEMM's FFMA that the bank rules flag. Needs ptxas and nvdisasm."""

import json
import subprocess
import sys
from pathlib import Path

SGEMM = Path(__file__).parent.parent / "examples/sgemm.ptx"
GPUS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")


def ptxfit(text: str, *arguments: str) -> dict:
    command = [sys.executable, "-m", "ptxfit", *arguments, "-", "--format=json"]
    return json.loads(subprocess.check_output(command, input=text, text=True))


def flagged(instructions: list[dict]) -> str:
    fmas = [each.get("trace", each) for each in instructions if "FFMA" in each["text"]]
    return f"{sum(each['conflict'] for each in fmas) / len(fmas):.1%}"


def main() -> None:
    text = SGEMM.read_text().replace(".target sm_80", ".target sm_75")
    print(f"{'GPU':8}{'flagged':>8}{'without .reuse':>16}{'by four banks':>15}")
    for gpu in GPUS:
        (kernel,) = ptxfit(text, "sass", f"--gpu={gpu}")["files"][0]["kernels"]
        instructions = kernel["listings"][0]["instructions"]
        code = "\n".join(each["text"] for each in instructions)
        bare = ptxfit(code.replace(".reuse", ""), "banks", f"--gpu={gpu}")["instructions"]
        four = ptxfit(code, "banks")["instructions"]
        print(f"{gpu:8}{flagged(instructions):>8}{flagged(bare):>16}{flagged(four):>15}")


if __name__ == "__main__":
    main()
