"""Real VS Code with the packaged extension: code-server, in a home folder of its own."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

EXTENSION = Path(__file__).parents[2] / "vscode-extension"
QUIET = {
    "telemetry.telemetryLevel": "off",
    "update.mode": "none",
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
}


def put_command(home, program):
    """Where uv would. VS Code takes its PATH from a login shell, so ours does not reach it."""
    (home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (home / ".local/bin" / Path(program).name).symlink_to(program)


def put_clangd_extension(home):
    """It starts the program that the variable CLANGD names."""
    source, folder = EXTENSION / "test/clangd", home / "extensions/ptxfit.clangd-for-tests-0.0.0"
    bundler = [EXTENSION / "node_modules/.bin/esbuild", "--bundle", "--platform=node"]
    words = [source / "extension.mjs", "--external:vscode", f"--outfile={folder}/extension.js"]
    subprocess.run([*bundler, *words], check=True, capture_output=True)
    shutil.copy(source / "package.json", folder)


@contextmanager
def code_server(program, home, *flags, settings=None):
    """Yields its port. Unless a flag says otherwise, no workspace is trusted."""
    command = [program, "--config", home / "config.yaml"]
    command += ["--user-data-dir", home / "data", "--extensions-dir", home / "extensions"]
    (home / "data/User").mkdir(parents=True)
    (home / "data/User/settings.json").write_text(json.dumps(QUIET | (settings or {})))
    environment = os.environ | {"EXTENSIONS_GALLERY": "{}", "HOME": str(home)}
    # code-server wants the Node that it came with, and must find no server that we did not put.
    others = (each for each in os.get_exec_path() if not Path(each, "ptxfit-server").exists())
    environment["PATH"] = os.pathsep.join([os.path.dirname(program), *others])
    install = [*command, "--install-extension", EXTENSION / "ptxfit.vsix"]
    subprocess.run(install, env=environment, check=True, timeout=240)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command += ["--auth", "none", "--bind-addr", f"127.0.0.1:{port}", *flags]
    command += [f"--disable-{each}" for each in ("telemetry", "update-check", "proxy")]
    # Its extension hosts outlive it, so it gets a process group to end.
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            yield port
        finally:
            os.killpg(process.pid, signal.SIGKILL)
