"""The rules that follow from a kernel's directives and launch, with no ptxas."""

import pytest

from support import estimated, findings, kernel, module, only_message

RESIZE = "setmaxnreg.dec.sync.aligned.u32 40;"


@pytest.mark.parametrize(
    ("bounds", "maxrregcount", "marked", "says"),
    [
        (".maxnreg 8", None, ".maxnreg 8", "raises a .maxnreg of 8 to 24"),
        (".maxnreg 300", None, ".maxnreg 300", "at most 255"),
        (".minnctapersm 2", None, ".minnctapersm 2", "Add .maxntid"),
        (".maxntid 32 .minnctapersm 33", None, ".minnctapersm 33", "no more than 32"),
        (".maxntid 1024 .minnctapersm 3", None, ".minnctapersm 3", "no more than 2"),
        (".maxntid 64, 64 .minnctapersm 1", None, ".maxntid 64, 64", "bound of 4096 threads"),
        (".maxntid 256 .minnctapersm 4 .maxnreg 65", None, ".maxnreg 65", "leaves 64"),
        (".maxnreg 40 .maxnreg 32", None, ".maxnreg 40", "a later one"),
        (".maxntid 128", 32, "k", "ignored by a kernel with .maxntid"),
        (".maxnreg 64", 32, "k", "ignored by a kernel with .maxnreg"),
        ("", 8, "k", "raises a maxrregcount of 8 to 24"),
        ("", 300, "k", "at most 255"),
    ],
)
def test_an_ignored_directive_is_marked_where_it_stands(bounds, maxrregcount, marked, says):
    text = module(kernel(bounds=bounds))
    (only,) = estimated(text, maxrregcount=maxrregcount, target_occupancy=0).diagnostics
    assert (only.code, only.severity) == ("ignored-directive", "warning")
    assert text.split("\n")[only.line - 1][only.column - 1 : only.end_column - 1] == marked
    assert says in only.message


@pytest.mark.parametrize(
    ("body", "bounds", "maxrregcount"),
    [
        ("", ".maxntid 256 .minnctapersm 8 .maxnreg 32", None),
        ("", ".maxnreg 64", 64),
        ("", "", 24),
        (RESIZE, ".maxnreg 64", None),
        (RESIZE, ".maxntid 384 .minnctapersm 1", None),
        (RESIZE, "", 64),
        (RESIZE + " wgmma.fence.sync.aligned;", ".maxntid 384", None),
    ],
)
def test_what_ptxas_may_honour_is_not_flagged(body, bounds, maxrregcount):
    text = module(kernel(body, bounds=bounds), target="sm_90a")
    assert findings(text, maxrregcount=maxrregcount, target_occupancy=0) == []


def test_a_dropped_setmaxnreg_shows_without_ptxas():
    text = module(kernel(RESIZE, bounds=".maxntid 384"), target="sm_90a")
    assert "Add .minnctapersm 1" in only_message(text)


def test_a_finding_for_every_gpu_shows_once_and_one_for_some_names_them():
    text = module(kernel(bounds=".maxntid 100 .minnctapersm 16"))
    report = estimated(text, gpus=["A100", "H100", "RTX 4090"])
    assert [(each.code, each.gpu) for each in report.diagnostics] == [
        ("partial-warp", None),
        ("ignored-directive", "RTX 4090"),
    ]


@pytest.mark.parametrize(("dynamic", "is_flagged"), [(49152 - 64, False), (49152 - 63, True)])
def test_static_and_dynamic_shared_memory_need_the_opt_in_together(dynamic, is_flagged):
    text = module(kernel(".shared .b8 s[64];"))
    flagged = findings(text, dynamic_shared=dynamic, target_occupancy=0)
    assert flagged == [("shared-opt-in", "information")] * is_flagged
