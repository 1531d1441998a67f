import * as os from "node:os";
import type * as vscode from "vscode";
import { CloseAction, LanguageClient, type Middleware, State } from "vscode-languageclient/node";

/** Keeps quiet about a server that never starts: it would open four notifications, and name none. */
export class Client extends LanguageClient {
  private hasRun = false;

  constructor(program: string, log: vscode.LogOutputChannel, middleware: Middleware) {
    super(
      "ptxfit",
      "ptxfit",
      // Not in the workspace: a PYTHONPATH with an empty entry would import code from there.
      { command: program, options: { cwd: os.homedir() } },
      {
        documentSelector: [{ language: "ptx" }],
        outputChannel: log,
        middleware,
        initializationFailedHandler: () => false,
      },
    );
    const usual = this.createDefaultErrorHandler();
    this.clientOptions.errorHandler = {
      error: (...failure) => usual.error(...failure),
      closed: () =>
        this.hasRun ? usual.closed() : { action: CloseAction.DoNotRestart, handled: true },
    };
    this.onDidChangeState(({ newState }) => (this.hasRun ||= newState === State.Running));
    this.registerFeature({
      fillClientCapabilities: (capabilities) => (capabilities.experimental = { hoverImages: true }),
      initialize: () => undefined,
      getState: () => ({ kind: "static" }),
      clear: () => undefined,
    });
  }

  override error(message: string, data?: unknown, isShown: boolean | "force" = true): void {
    super.error(message, data, this.hasRun && isShown);
  }
}
