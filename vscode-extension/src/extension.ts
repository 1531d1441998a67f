import * as os from "node:os";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { findServer } from "./findServer";

let client: LanguageClient | undefined;
let lastRestart = Promise.resolve();

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ptxfit", { log: true });
  context.subscriptions.push(
    log,
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("ptxfit.serverPath")) {
        restart(log);
      }
    }),
  );
  restart(log);
}

export async function deactivate(): Promise<void> {
  const running = client;
  client = undefined;
  if (running?.isRunning()) {
    await running.dispose();
  }
}

/** One at a time, so that quick changes of the setting leave one server. */
function restart(log: vscode.LogOutputChannel): void {
  lastRestart = lastRestart
    .then(deactivate)
    .then(() => start(log))
    .catch((error: unknown) => {
      log.error(`The server did not start: ${String(error)}`);
    });
}

async function start(log: vscode.LogOutputChannel): Promise<void> {
  // The setting is machine-scoped, so a workspace cannot choose the program.
  const search = findServer(vscode.workspace.getConfiguration("ptxfit").get("serverPath"));
  if ("problem" in search) {
    log.error(search.problem);
    void offerHelp(search.problem, log);
    return;
  }
  log.info(`Starting ${search.found}`);
  client = new LanguageClient(
    "ptxfit",
    "ptxfit",
    // Not in the workspace: a PYTHONPATH with an empty entry would import code from there.
    { command: search.found, options: { cwd: os.homedir() } },
    { documentSelector: [{ language: "ptx" }], outputChannel: log },
  );
  await client.start();
}

async function offerHelp(problem: string, log: vscode.LogOutputChannel): Promise<void> {
  const choice = await vscode.window.showErrorMessage(problem, "Try Again", "Open Setting");
  if (choice === "Try Again") {
    restart(log);
  } else if (choice === "Open Setting") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "ptxfit.serverPath");
  }
}
