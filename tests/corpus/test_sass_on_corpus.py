"""Listings of other people's kernels, against the sizes in the cubin that ptxas builds."""

import json
import os
import random
from itertools import cycle

from ptxfit.hardware.gpus import find_gpu, parse_target
from support import run_command, truths_by_file
from support.machine_code import cubin_of, instruction_counts

GPUS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")
# Set it for a wide run: that many files of each family, of any size, for every GPU.
WIDE = int(os.environ.get("PTXFIT_SAMPLE_FILES", "0"))


def sample(folder):
    """Files with the targets to build each for."""
    families, turns = {}, cycle(GPUS)
    for name, truths in sorted(truths_by_file(folder).items()):
        families.setdefault(name.partition("/")[0], []).append((name, truths))
    for files in families.values():
        random.Random(0).shuffle(files)
        if not WIDE:
            files.sort(key=lambda each: (len(each[1]), (folder / each[0]).stat().st_size > 50_000))
        for name, truths in files[: WIDE or 1]:
            code = parse_target(truths[0]["arch"])
            able = [gpu for gpu in GPUS if find_gpu(gpu).runs(code)] or [str(code)]
            turn = next(turns)
            for gpu in able if WIDE else [turn if turn in able else able[0]]:
                yield folder / name, str(find_gpu(gpu).builds_as(code))


def test_no_instruction_is_lost(reference_data, nvdisasm, tmp_path):
    listings = instructions = 0
    for path, arch in sample(reference_data / "corpus/compiled"):
        run = run_command("sass", path, "--kernel=*", "--gpu", arch, "--format=json")
        assert run.returncode == 0, (path, arch, run.stderr)
        sizes, lines = (
            instruction_counts(cubin_of(path, arch, tmp_path)),
            path.read_text().split("\n"),
        )
        for kernel in json.loads(run.stdout)["files"][0]["kernels"]:
            (listing,), (result,) = kernel["listings"], kernel["results"]
            where, listed = (path, arch, kernel["name"]), listing["instructions"]
            starts = [each["function"] for each in listed if each["offset"] == 0]
            offsets = [16 * n for name in starts for n in range(sizes[name])]
            assert starts[0] == kernel["name"], where
            assert [each["offset"] for each in listed] == offsets, where
            most = max(each["live"] or 0 for each in listed)
            assert 0 < most == listing["peak"]["live"] <= result["registers"]["count"], where
            own = [each for each in listed if each["function"] == kernel["name"]]
            for kind in ("spill_store_bytes", "spill_load_bytes"):
                assert sum(each[kind] for each in own) == result[kind], where
            assert all(lines[each["line"] - 1].strip() for each in listing["lines"]), where
            listings, instructions = listings + 1, instructions + len(listed)
    print(f"{listings} listings, {instructions} instructions")
    assert listings >= 13
