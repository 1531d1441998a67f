import * as os from "node:os";
import * as vscode from "vscode";
import { LanguageClient, ShowMessageRequest } from "vscode-languageclient/node";

import { findServer } from "./findServer";

const RESTART_DELAY_MS = 200;

let client: LanguageClient | undefined;
let lastRestart = Promise.resolve();

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ptxfit", { log: true });
  let startedPath = serverPath();
  context.subscriptions.push(
    log,
    vscode.workspace.onDidChangeConfiguration(() => {
      // By its value: a workspace's setting raises the event too, though it has no effect.
      if (serverPath() !== startedPath) {
        startedPath = serverPath();
        // The client reports the change to the old server, and complains if that is gone.
        setTimeout(restart, RESTART_DELAY_MS, log);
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

/** The setting is machine-scoped, so a workspace cannot choose the program. */
function serverPath(): string | null | undefined {
  return vscode.workspace.getConfiguration("ptxfit").get("serverPath");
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
  const search = findServer(serverPath());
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
  // The sweep's choices are rows to compare, which a notification's buttons have no room for.
  client.onRequest(ShowMessageRequest.type, async ({ message, actions = [] }) => {
    const rows = actions.map((action) => {
      const [, label = action.title, detail = ""] = /^(.*?) \((.*)\)$/.exec(action.title) ?? [];
      return { label, detail, action };
    });
    return (await vscode.window.showQuickPick(rows, { title: message }))?.action ?? null;
  });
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
