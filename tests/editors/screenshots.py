"""Makes the manual's screenshots of real VS Code and Neovim, in a light and a dark theme.

Needs what the editor tests need, and Debian's xvfb, xauth, xterm and imagemagick.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from code_server import EXTENSION, code_server, put_command

ROOT = EXTENSION.parent
IMAGES = ROOT / "docs/images"
THEMES = ("light", "dark")


def needed(name):
    return shutil.which(name) or sys.exit(f"{name} is not on PATH.")


def workspace_in(home):
    """One file with all the examples, as a program's PTX would be."""
    workspace = home / "kernels"
    workspace.mkdir()
    texts = [
        (ROOT / f"examples/{name}.ptx").read_text() for name in ("sgemm", "transpose", "saxpy")
    ]
    rest = (text.partition(".address_size 64\n")[2] for text in texts[1:])
    (workspace / "kernels.ptx").write_text("".join([texts[0], *rest]))
    shutil.copy(ROOT / "examples/sgemm.cu", workspace)
    (workspace / "ptxfit.toml").write_text('gpus = ["RTX 4090"]\n')
    return workspace


def shoot_vscode(home, workspace):
    put_command(home, needed("ptxfit-server"))
    settings = {
        "window.autoDetectColorScheme": True,
        "window.commandCenter": False,
        "workbench.layoutControl.enabled": False,
        "workbench.editor.enablePreview": False,
    }
    flag = "--disable-workspace-trust"
    with code_server(needed("code-server"), home, flag, settings=settings) as port:
        arguments = [needed("chromium"), str(port), workspace, home]
        subprocess.run([needed("node"), EXTENSION / "test/shoot.mjs", *arguments], check=True)


def shoot_neovim(home, workspace, theme):
    """Under xvfb-run."""
    config = [f"set termguicolors number background={theme}", "set signcolumn=no"]
    config += ["set noshowcmd tabstop=4"]
    config += [f"lua vim.opt.rtp:append([[{ROOT}]])", "lua require('ptxfit').setup()"]
    socket = home / f"{theme}.socket"
    editor = [needed("nvim"), "--clean", "-n", "--listen", socket, "kernels.ptx"]
    editor += (word for line in config for word in ("--cmd", line))
    terminal = ["xterm", "-u8", "-fa", "DejaVu Sans Mono", "-fs", "15", "-geometry", "112x34+0+0"]
    terminal += ["-bg", {"light": "#e0e2ea", "dark": "#14161b"}[theme], "-b", "12", "-bw", "0"]

    def ask(*words):
        remote = [needed("nvim"), "--headless", "--server", socket, *words]
        return subprocess.run(remote, capture_output=True, text=True).stdout

    def wait_for(expression, wanted):
        deadline = time.monotonic() + 60
        while wanted not in ask("--remote-expr", f"luaeval('{expression}')"):
            if time.monotonic() > deadline:
                sys.exit(f"Neovim never showed {wanted}.")
            time.sleep(0.3)

    with subprocess.Popen([*terminal, "-e", *editor], cwd=workspace) as process:
        try:
            wait_for("vim.inspect(vim.lsp.inlay_hint.get({bufnr = 0}))", '"103 regs')
            # Low in the window, so that the hover opens above the warning and not over it.
            ask("--remote-send", "/entry transpose<CR>:nohlsearch<CR>:echo<CR>wzt20<C-y>K")
            wait_for("#vim.api.nvim_list_wins()", "2")
            time.sleep(1)
            shot = home / f"neovim-{theme}.png"
            subprocess.run(["import", "-window", "root", "-trim", "+repage", shot], check=True)
        finally:
            process.terminate()


def main():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        workspace = workspace_in(home)
        os.environ |= {"XDG_STATE_HOME": folder, "LANG": "C.UTF-8"}
        for theme in THEMES:
            shoot_neovim(home, workspace, theme)
        shoot_vscode(home, workspace)
        IMAGES.mkdir(exist_ok=True)
        for shot in home.glob("*.png"):
            subprocess.run([needed("convert"), shot, "-strip", IMAGES / shot.name], check=True)


if __name__ == "__main__":
    if "--on-its-own-display" in sys.argv:
        main()
    else:
        display = [needed("xvfb-run"), "-a", "-s", "-screen 0 1800x1200x24"]
        sys.exit(subprocess.call([*display, sys.executable, __file__, "--on-its-own-display"]))
