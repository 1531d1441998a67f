"""Against recorded answers of ptxas and of NVIDIA's occupancy calculator."""

import csv
import gzip
import json
import statistics
from collections import defaultdict

import pytest

import ptxfit
from ptxfit.hardware.devices import ARCHITECTURES
from ptxfit.hardware.gpus import find_gpu


def rows_of(path):
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            yield {
                key: value if key in ("arch", "limiters") else int(value)
                for key, value in row.items()
            }


def test_device_table(reference_data):
    devices = json.loads((reference_data / "occupancy/devices.json").read_text())
    for name, limits in devices["architectures"].items():
        fields = {key: value for key, value in limits.items() if key not in ("sources", "note")}
        assert ARCHITECTURES[name] == ptxfit.Architecture(name=name, **fields)
    for gpu in devices["gpus"]:
        assert find_gpu(gpu["name"]).architecture.name == gpu["arch"]


def test_blocks_per_sm_and_limiters(reference_data):
    rows = list(rows_of(reference_data / "occupancy/vectors.csv.gz"))
    assert len(rows) == 60_000
    for row in rows:
        gpu, blocks, limiters = row.pop("arch"), row.pop("blocks_per_sm"), row.pop("limiters")
        result = ptxfit.occupancy(gpu, **row)
        # The calculator also names the runners-up where barriers alone bind.
        unbarred = ptxfit.occupancy(gpu, **row | {"barriers": 0}).blocks_per_sm
        expected = ("barriers",) if blocks < unbarred else tuple(sorted(limiters.split("+")))
        assert (result.blocks_per_sm, result.limiters) == (blocks, expected), (gpu, row)


def test_best_block_size(reference_data):
    rows = list(rows_of(reference_data / "occupancy/best_block.csv.gz"))
    assert len(rows) == 3000
    for row in rows:
        gpu, size, blocks = row.pop("arch"), row.pop("block_size"), row.pop("blocks_per_sm")
        assert ptxfit.best_block_size(gpu, **row) == size, (gpu, row)
        del row["max_threads"]
        assert (size and ptxfit.occupancy(gpu, size, **row).blocks_per_sm) == blocks


@pytest.mark.parametrize("corpus", ["compiled", "public"])
def test_corpus(reference_data, corpus):
    folder = reference_data / "corpus" / corpus
    by_file = defaultdict(list)
    for truth in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        by_file[truth["file"]].append(truth)
    errors = []
    for name, truths in by_file.items():
        report = ptxfit.analyze((folder / name).read_bytes(), gpus=truths[0]["arch"])
        if "error" in truths[0]:
            continue
        assert {each.code for each in report.diagnostics} <= {"low-occupancy"}, name
        for truth in (each for each in truths if "kernel" in each):
            (result,) = report.kernel(truth["kernel"]).results
            assert (result.static_shared, result.barriers) == (
                truth["shared_bytes"],
                truth["barriers"],
            ), name
            errors.append(abs(result.registers.count / truth["registers"] - 1))
    assert statistics.median(errors) <= 0.22
