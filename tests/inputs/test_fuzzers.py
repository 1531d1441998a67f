"""A few seeded steps of each fuzzer, so that its checks keep up with the readers."""

import random

import pytest

import built_targets
import targets

READERS = targets.READERS | built_targets.READERS


@pytest.mark.parametrize("name", READERS)
def test_the_fuzzers_checks_hold_on_damaged_seeds(name, nvdisasm, nvcc):
    reader, rng = READERS[name], random.Random(0)
    words = [each.encode() for each in reader.words()]
    for seed in reader.seeds():
        reader.check(seed)
        for _ in range(40):
            at = rng.randrange(len(seed) + 1)
            reader.check(seed[:at] + rng.choice([b"", *words]) + seed[at + rng.randrange(9) :])
