"""The estimate and the static shared memory against ptxas's recorded figures, by family."""

import json
import os
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import ptxfit


class Comparison(NamedTuple):
    error: float
    in_range: bool
    same_shared: bool


def compare(folder: Path) -> dict[str, list[Comparison]]:
    by_file = defaultdict(list)
    for truth in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        if "kernel" in truth:
            by_file[truth["file"], truth["arch"]].append(truth)
    families: dict[str, list[Comparison]] = defaultdict(list)
    for (name, arch), truths in sorted(by_file.items()):
        report = ptxfit.analyze(
            (folder / name).read_bytes(), gpus=arch, register_source="estimated"
        )
        for truth in truths:
            (result,) = report.kernel(truth["kernel"]).results
            ours, real = result.registers, truth["registers"]
            comparison = Comparison(
                abs(ours.count - real) / real,
                ours.low <= real <= ours.high,
                result.static_shared == truth["shared_bytes"],
            )
            families["all"].append(comparison)
            families[name.split("/")[0]].append(comparison)
    return families


def main() -> None:
    data = os.environ.get("PTXFIT_TEST_DATA") or sys.exit("Set PTXFIT_TEST_DATA.")
    for corpus in ("compiled", "public"):
        print(f"\n{corpus:34}kernels  median     p90  in range  shared")
        for family, rows in compare(Path(data, "corpus", corpus)).items():
            errors = sorted(row.error for row in rows)
            print(
                f"{family:34}{len(rows):7}{statistics.median(errors):8.1%}"
                f"{errors[int(0.9 * len(errors))]:8.1%}"
                f"{statistics.mean(row.in_range for row in rows):10.0%}"
                f"{statistics.mean(row.same_shared for row in rows):8.0%}"
            )


if __name__ == "__main__":
    main()
