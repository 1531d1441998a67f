// The language server's life: finding it, offering to install it, starting and restarting it.
import * as vscode from "vscode";
import { type LanguageClient, type Middleware, State } from "vscode-languageclient/node";

import { Client } from "./client";
import type { Installer } from "./installer";
import { messageOf } from "./messages";
import { oneForAllGpus, useThemeColours } from "./presentation";
import { findServer } from "./programs";
import * as protocol from "./protocol";
import { StaleHints } from "./staleHints";
import { Syncing } from "./syncing";

const RESTART_DELAY_MS = 200;
// The server's commands have only what LSP offers any editor: a notification, or a file to open.
const OWN_COMMANDS = new Map([
  ["ptxfit.sweep", "ptxfit.showSweep"],
  ["ptxfit.machineCode", "ptxfit.showMachineCode"],
]);

export class Server implements vscode.Disposable {
  private client: LanguageClient | undefined;
  private lastRestart = Promise.resolve();
  private restartsAhead = 0;
  private startedPath = serverPath();
  private chosen: protocol.Picks = {};
  private readonly changed = new vscode.EventEmitter<void>();
  private isWanted = false;
  // The server learns of trust as it starts.
  private readonly trustWatcher = vscode.workspace.onDidGrantWorkspaceTrust(() => {
    if (this.running ?? this.restartsAhead) void this.restart();
  });
  private readonly watcher = vscode.workspace.onDidChangeConfiguration(() => {
    // By its value: a workspace's setting raises the event too, though it has no effect.
    if (this.isWanted && serverPath() !== this.startedPath) {
      this.startedPath = serverPath();
      // The client reports the change to the old server, and complains if that is gone.
      setTimeout(() => void this.restart(), RESTART_DELAY_MS);
    }
  });

  /** It has started or stopped, or has new figures. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly installer: Installer,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  get running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  get isDown(): boolean {
    return this.running === undefined && this.restartsAhead === 0;
  }

  get picks(): protocol.Picks {
    return this.chosen;
  }

  /** Nothing starts it until a document or a command needs it. */
  wake(): void {
    if (!this.isWanted) void this.restart();
  }

  get isAsleep(): boolean {
    return !this.isWanted;
  }

  /** For a command, which may be what woke the extension. */
  async started(): Promise<LanguageClient> {
    this.wake();
    await this.lastRestart;
    if (this.running === undefined) {
      throw new Error("This needs ptxfit's server. Click ptxfit in the status bar to start it.");
    }
    return this.running;
  }

  async pick(change: protocol.Picks): Promise<void> {
    const picks = { ...this.chosen, ...change };
    await (await this.started()).sendRequest(protocol.pick, picks);
    this.chosen = picks;
    this.changed.fire();
  }

  /** One at a time, so that quick changes of the setting leave one server. */
  restart(): Promise<void> {
    this.isWanted = true;
    this.startedPath = serverPath();
    this.restartsAhead++;
    this.changed.fire();
    this.lastRestart = this.lastRestart
      .then(() => this.stop())
      .then(() => this.start())
      .catch((error: unknown) => {
        this.log.error(`The server did not start: ${messageOf(error)}`);
      })
      .finally(() => {
        this.restartsAhead--;
        this.changed.fire();
      });
    return this.lastRestart;
  }

  async stop(): Promise<void> {
    const running = this.running;
    this.client = undefined;
    // A server that hangs is the usual reason for a restart.
    await running?.dispose().catch((error: unknown) => {
      this.log.warn(`The server did not stop by itself: ${messageOf(error)}`);
    });
  }

  dispose(): void {
    this.watcher.dispose();
    this.trustWatcher.dispose();
    this.changed.dispose();
  }

  private async start(): Promise<void> {
    const search = findServer(serverPath(), this.installer.server);
    if ("problem" in search) {
      this.log.error(search.problem);
      void this.offerTheSetting(search.problem);
      return;
    }
    if ("isMissing" in search) {
      this.log.warn("ptxfit-server is not on PATH, nor where uv and pipx install.");
      void this.offerToInstall();
      return;
    }
    this.log.info(`Starting ${search.found}`);
    const client = new Client(search.found, this.log, this.hooks());
    // The client also restarts a server that crashed.
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running && (this.chosen.gpus ?? this.chosen.threads)) {
        void client.sendRequest(protocol.pick, this.chosen);
      }
      this.changed.fire();
    });
    this.client = client;
    await client.start().catch((error: unknown) => {
      const advice = "Install it again, or set ptxfit.serverPath. ptxfit's log has its output.";
      void this.offerTheSetting(messageOf(`${search.found} did not start. ${advice}`));
      throw error;
    });
  }

  private hooks(): Middleware {
    const hints = new StaleHints(() => this.running);
    const syncing = new Syncing();
    return {
      ...syncing.hooks,
      window: {
        showDocument: async ({ uri, selection }) => {
          const start = selection && new vscode.Position(selection.start.line, 0);
          await vscode.window.showTextDocument(vscode.Uri.parse(uri), {
            viewColumn: vscode.ViewColumn.Beside,
            selection: start && new vscode.Range(start, start),
          });
          return { success: true };
        },
      },
      provideCodeActions: (document, range, context, token, next) =>
        syncing.knows(document) ? next(document, range, context, token) : [],
      handleDiagnostics: (uri, diagnostics, next) => {
        next(uri, oneForAllGpus(diagnostics));
        hints.figuresChanged(uri);
        this.changed.fire();
      },
      provideInlayHints: (document, range, token, next) => {
        hints.asked(document.uri);
        return syncing.knows(document) ? next(document, range, token) : [];
      },
      provideHover: async (document, position, token, next) => {
        if (!syncing.knows(document)) return undefined;
        const hover = await next(document, position, token);
        hover?.contents.forEach(useThemeColours);
        return hover;
      },
      resolveInlayHint: async (hint, token, next) => {
        const resolved = await next(hint, token);
        useThemeColours(resolved?.tooltip);
        return resolved;
      },
      executeCommand: (name, given: unknown[], next): unknown => {
        const [uri, kernel, gpu] = given;
        const own = OWN_COMMANDS.get(name);
        return own ? vscode.commands.executeCommand(own, { uri, kernel, gpu }) : next(name, given);
      },
    };
  }

  private async offerTheSetting(problem: string): Promise<void> {
    const choice = await vscode.window.showErrorMessage(problem, "Try Again", "Open Setting");
    if (choice === "Try Again") {
      await this.restart();
    } else if (choice === "Open Setting") {
      await openSetting();
    }
  }

  private async offerToInstall(): Promise<void> {
    const hasPtxas = process.platform !== "darwin";
    const need = this.installer.isOutdated ? "a newer language server" : "its language server";
    const extras = hasPtxas
      ? ", with NVIDIA's ptxas and nvcc (about 130 MB) for exact figures and CUDA source"
      : "";
    const choice = await vscode.window.showWarningMessage(
      `ptxfit needs ${need}. Install the one that it carries? Its dependencies are downloaded${extras}.`,
      "Install",
      ...(hasPtxas ? ["Install Without ptxas"] : []),
      "Set Path",
    );
    if (choice === "Set Path") {
      await openSetting();
    } else if (choice !== undefined) {
      await this.install(choice === "Install" && hasPtxas);
    }
  }

  private async install(withPtxas: boolean): Promise<void> {
    const title = "Installing ptxfit's server";
    const location = vscode.ProgressLocation.Notification;
    const failure = await vscode.window.withProgress(
      { title, location, cancellable: true },
      (_, token) =>
        this.installer.install(withPtxas, token).then(
          () => undefined,
          (error: unknown) => (token.isCancellationRequested ? "" : messageOf(error)),
        ),
    );
    if (failure === undefined) {
      await this.restart();
    } else if (failure) {
      const message = `ptxfit's server was not installed. ${failure}`;
      const choice = await vscode.window.showErrorMessage(message, "Try Again", "Show Log");
      if (choice === "Try Again") await this.restart();
      else if (choice === "Show Log") this.log.show();
    }
  }
}

/** The setting is machine-scoped, so a workspace cannot choose the program. */
function serverPath(): string | null | undefined {
  return vscode.workspace.getConfiguration("ptxfit").get("serverPath");
}

async function openSetting(): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openSettings", "ptxfit.serverPath");
}
