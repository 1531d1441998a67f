// The language server's life: finding it, and starting and restarting it.
import * as vscode from "vscode";
import { type LanguageClient, type Middleware, State } from "vscode-languageclient/node";

import { Client } from "./client";
import { Installer } from "./installer";
import { isOfAKernel, KernelHover } from "./kernelHover";
import { messageOf } from "./messages";
import { oneForAllGpus, useThemeColours } from "./presentation";
import { findServer } from "./programs";
import * as protocol from "./protocol";
import { openServerSetting, Setup } from "./setup";
import { StaleHints } from "./staleHints";
import { Syncing } from "./syncing";
import { putCommandInTerminals } from "./terminals";

const RESTART_DELAY_MS = 200;
// The server's commands have only what LSP offers any editor: a notification, or a file to open.
const OWN_COMMANDS = new Map([
  ["ptxfit.details", "ptxfit.showDetails"],
  ["ptxfit.peak", "ptxfit.goToPeak"],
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
  private readonly readFiles = new vscode.EventEmitter<void>();
  private readonly installer: Installer;
  private readonly setup: Setup;
  private native: Promise<string[]> | undefined;
  private readonly kernelHover = new KernelHover(() => this.running);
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

  /** It has read more of the workspace's closed files. */
  readonly onDidReadFiles = this.readFiles.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.installer = new Installer(context, log);
    const onChange = () => {
      this.changed.fire();
    };
    this.setup = new Setup(this.installer, log, onChange, () => this.restart());
  }

  get isInstalling(): boolean {
    return this.setup.isInstalling;
  }

  get running(): LanguageClient | undefined {
    return this.client?.isRunning() ? this.client : undefined;
  }

  get isDown(): boolean {
    return this.running === undefined && this.restartsAhead === 0 && !this.isInstalling;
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
    if (this.running === undefined && this.isInstalling) {
      throw new Error("ptxfit's server is being installed. Try again once that has finished.");
    }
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

  /** The GPUs of this machine, which are asked for once. */
  async nativeGpus(): Promise<string[]> {
    const client = await this.started();
    return (this.native ??= client.sendRequest(protocol.nativeGpus, {}).catch(() => []));
  }

  async installTools(): Promise<void> {
    const search = findServer(serverPath(), this.installer.server);
    if ("problem" in search) throw new Error(search.problem);
    await this.setup.addTools("found" in search ? search.found : undefined);
  }

  /** One at a time, so that quick changes of the setting leave one server. */
  restart(): Promise<void> {
    if (this.isInstalling) return this.lastRestart; // The install ends with one.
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
    this.readFiles.dispose();
    this.kernelHover.dispose();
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
      void this.setup.offerTheServer();
      return;
    }
    this.log.info(`Starting ${search.found}`);
    const client = new Client(search.found, this.log, this.hooks());
    try {
      putCommandInTerminals(this.context, search.found);
    } catch (error) {
      this.log.warn(`Terminals do not get the ptxfit command: ${messageOf(error)}`);
    }
    client.onNotification(protocol.workspaceChanged, () => {
      this.readFiles.fire();
    });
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
      provideCodeLenses: (document, token, next) =>
        syncing.knows(document) ? next(document, token) : [],
      handleDiagnostics: (uri, diagnostics, next) => {
        next(uri, oneForAllGpus(diagnostics));
        hints.figuresChanged(uri);
        this.kernelHover.comeFirst();
        this.changed.fire();
      },
      provideInlayHints: (document, range, token, next) => {
        hints.asked(document.uri);
        return syncing.knows(document) ? next(document, range, token) : [];
      },
      provideHover: async (document, position, token, next) => {
        if (!syncing.knows(document)) return undefined;
        const hover = await next(document, position, token);
        if (hover && isOfAKernel(hover) && document.languageId !== "ptx") return undefined;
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
      await openServerSetting();
    }
  }
}

/** The setting is machine-scoped, so a workspace cannot choose the program. */
function serverPath(): string | null | undefined {
  return vscode.workspace.getConfiguration("ptxfit").get("serverPath");
}
