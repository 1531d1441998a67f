"""A project that runs `ptxfit check`."""

import json

from support import ROOT, holding, module, run_command

OLD_ESTIMATES = ROOT / "tests/baseline/stored/estimates-of-0.1.0.json"
"""As release 0.1.0 wrote it for `kernels_holding(8, 100)`, on an A100."""


def kernels_holding(light, heavy, shared=1024, bounds=".reqntid 256"):
    """With the counts swapped, any estimator is far above one record and far below the other."""
    tile = f".shared .align 4 .b8 tile[{shared}];\nst.shared.u32 [tile], 1;\nret;"
    return [
        holding(values, name=name, bounds=bounds).replace("ret;", tile)
        for name, values in (("light", light), ("heavy", heavy))
    ]


class Project:
    def __init__(self, folder, *flags):
        self.folder, self.flags, self.baseline = folder, flags, folder / "base.json"
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, *kernels, path="k.ptx", **options):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(module(*kernels, **options))

    def check(self, *arguments, paths=(".",), **options):
        flags = "--baseline", "base.json", *self.flags, *arguments
        return run_command("check", *paths, *flags, cwd=self.folder, **options)

    def record(self, *arguments, **options):
        run = self.check("--update-baseline", *arguments, **options)
        assert run.returncode == 0, run.stdout + run.stderr
        return json.loads(self.baseline.read_text())["files"]

    def verdict(self, *arguments, **options):
        """The exit status, the codes of the findings, and each change's status and kernel."""
        run = self.check("--format", "json", *arguments, **options)
        self.json = json.loads(run.stdout)
        self.findings = [each for file in self.json["files"] for each in file["diagnostics"]]
        changes = self.json["baseline"]["changes"]
        codes = [each["code"] for each in self.findings if each["severity"] in ("warning", "error")]
        return run.returncode, codes, [(each["status"], each["kernel"]) for each in changes]

    @property
    def notes(self):
        return " ".join(self.json["baseline"]["notes"])


def mangled(*parts, parameters="Pf"):
    return "_ZN" + "".join(f"{len(each)}{each}" for each in parts) + "E" + parameters
