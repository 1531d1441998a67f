"""Fits the estimate's correction: `python -m fitting.fit FOLDER`, after `fitting.collect FOLDER`.

It also scores each family by a fit that has not seen it.
"""

import json
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from benchmarks.accuracy import HEADER, Comparison, compared, table
from fitting.examples import Example, examples_in
from fitting.training import Recipe, fitted
from ptxfit.registers.correction import WEIGHTS_FILE, Correction
from ptxfit.registers.estimate import corrected

_FOLDS = 5
# The range is as sure as it can be while its median width stays below this share of the count.
_WIDEST = 0.40
_RANGE_SHARES = (0.95, 0.945, 0.94, 0.935, 0.93, 0.925, 0.92, 0.91, 0.90)
# These are built from the same source, so they are left out together.
_KIN = {"clang-cuda": "nvcc-classic", "cupy": "cub", "patrick-toulme+pyptx": "pyptx"}


def folds_of(examples: list[Example]) -> list[int]:
    """For each example. A family stays whole, and the folds are about equal."""
    families = [_KIN.get(each.family, each.family) for each in examples]
    sizes, fold_of = [0] * _FOLDS, {}
    for family, count in Counter(families).most_common():
        fold_of[family] = fold = sizes.index(min(sizes))
        sizes[fold] += count
    return [fold_of[family] for family in families]


def unseen_fits(examples: list[Example], recipe: Recipe) -> list[Correction]:
    """For each example, a fit to the other folds."""
    folds = folds_of(examples)
    others = [
        [each for each, own in zip(examples, folds, strict=True) if own != fold]
        for fold in range(_FOLDS)
    ]
    with ProcessPoolExecutor() as pool:
        fits = list(pool.map(fitted, others, repeat(recipe)))
    return [fits[fold] for fold in folds]


def scored(
    examples: list[Example], fits: list[Correction], origin: str, share: float
) -> list[Comparison]:
    return [
        compared(
            each.family,
            each.certain or corrected(each.signals, each.budget, fit._replace(range_share=share)),
            each.real,
            each.arch,
            each.budget.threads,
        )
        for each, fit in zip(examples, fits, strict=True)
        if each.origin == origin
    ]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    examples = examples_in(Path(sys.argv[1]))
    unseen, whole = unseen_fits(examples, Recipe()), fitted(examples, Recipe())
    for share in _RANGE_SHARES:
        both = (
            scored(examples, fits, "compiled", share) for fits in (unseen, [whole] * len(unseen))
        )
        if all(statistics.median(row.width for row in rows) < _WIDEST for rows in both):
            break
    print(f"Each family by a fit without it. The range holds {share:.1%} of the likelihood.")
    for origin in ("compiled", "public", "collected"):
        print(f"\n{origin}{HEADER[len(origin) :]}")
        print(table(scored(examples, unseen, origin, share)))
    weights = whole._replace(range_share=share)._asdict()
    Path(WEIGHTS_FILE).write_text(json.dumps(weights, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
