// Offers to install the server and NVIDIA's tools, and runs one install at a time.
import * as vscode from "vscode";

import type { Installer } from "./installer";
import { messageOf } from "./messages";

const HAS_TOOLS = process.platform !== "darwin";
const [WITH_TOOLS, WITHOUT_TOOLS] = ["Install", "Install Without NVIDIA's Tools"];

export class Setup {
  isInstalling = false;

  constructor(
    private readonly installer: Installer,
    private readonly log: vscode.LogOutputChannel,
    private readonly onChange: () => void,
    private readonly restart: () => Promise<void>,
  ) {}

  async offerTheServer(): Promise<void> {
    const need = this.installer.isOutdated
      ? "ptxfit's language server needs an update"
      : "ptxfit needs its language server";
    const tools =
      " Exact figures and CUDA files also need NVIDIA's tools (a download of 130 MB), unless you have a CUDA toolkit.";
    const choice = await vscode.window.showWarningMessage(
      `${need}. Install it now, in the extension's own folder?${HAS_TOOLS ? tools : ""}`,
      WITH_TOOLS,
      ...(HAS_TOOLS ? [WITHOUT_TOOLS] : []),
      "Set Path",
    );
    if (choice === "Set Path") {
      await openServerSetting();
    } else if (choice !== undefined) {
      const withTools = choice === WITH_TOOLS && HAS_TOOLS;
      await this.install("ptxfit's server", (token) => this.installer.install(withTools, token));
    }
  }

  /** `server` is the program that runs, if one does. */
  async addTools(server: string | undefined): Promise<void> {
    if (!HAS_TOOLS) throw new Error("NVIDIA ships no tools for macOS, so figures stay estimates.");
    if (server === undefined) {
      await this.install("ptxfit's server", (token) => this.installer.install(true, token));
    } else if (server === this.installer.server) {
      await this.install("NVIDIA's tools", (token) => this.installer.addTools(token));
    } else {
      throw new Error(
        `The extension did not install ${server}, so it leaves that alone. Install ptxfit again as you did before, with its extra: ptxfit[nvcc]. Or install a CUDA toolkit.`,
      );
    }
  }

  private async install(
    what: string,
    run: (token: vscode.CancellationToken) => Promise<void>,
  ): Promise<void> {
    // An offer can still be on the screen after another has been taken.
    if (this.isInstalling) return;
    this.isInstalling = true;
    this.onChange();
    const location = vscode.ProgressLocation.Notification;
    const failure = await vscode.window.withProgress(
      { title: `Installing ${what}`, location, cancellable: true },
      (_, token) =>
        run(token).then(
          () => undefined,
          (error: unknown) => (token.isCancellationRequested ? "" : messageOf(error)),
        ),
    );
    this.isInstalling = false;
    if (failure === undefined) {
      await this.restart();
      return;
    }
    this.onChange();
    if (!failure) return;
    const choice = await vscode.window.showErrorMessage(
      `Installing ${what} failed. ${failure}`,
      "Try Again",
      "Show Log",
    );
    if (choice === "Try Again") await this.install(what, run);
    else if (choice === "Show Log") this.log.show();
  }
}

export async function openServerSetting(): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openSettings", "ptxfit.serverPath");
}
