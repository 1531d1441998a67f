"""Writes the settings of package.json from ptxfit's declaration of them."""

import json
from pathlib import Path

from ptxfit.settings.declaration import EDITOR_SETTINGS, SETTINGS

MANIFEST = Path(__file__).parent.parent / "package.json"


def manifest_with_settings() -> str:
    manifest = json.loads(MANIFEST.read_text("utf-8"))
    of_the_user = [
        f"ptxfit.{each.editor_key}" for each in EDITOR_SETTINGS if each.chooses_a_program
    ]
    properties = {}
    for order, setting in enumerate((*SETTINGS, *EDITOR_SETTINGS)):
        key, schema = f"ptxfit.{setting.editor_key}", json.loads(json.dumps(setting.schema))
        # Null is every default, so that the server never takes a default for a choice.
        schema["type"].append("null")
        if "enum" in schema:
            schema["enumItemLabels"] = ["not set", *schema["enum"]]
            schema["enum"].insert(0, None)
        scope = "machine" if key in of_the_user else "resource"
        rest = {"default": None, "scope": scope, "order": order, "description": setting.summary}
        properties[key] = schema | rest
    manifest["contributes"]["configuration"]["properties"] = properties
    manifest["capabilities"]["untrustedWorkspaces"]["restrictedConfigurations"] = of_the_user
    return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    MANIFEST.write_text(manifest_with_settings(), "utf-8")
