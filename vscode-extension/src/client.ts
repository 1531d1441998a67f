import * as os from "node:os";
import * as vscode from "vscode";
import {
  CloseAction,
  LanguageClient,
  type DynamicFeature,
  type MessageSignature,
  type Middleware,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";

import { ALL_FILES, PTX_FILES } from "./languages";

// The rest is for PTX alone, so that it never competes with a C++ or Python extension.
const FOR_SOURCE_TOO = /^textDocument\/(did\w+|hover|inlayHint|codeAction|codeLens)$/;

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
        documentSelector: ALL_FILES,
        outputChannel: log,
        middleware,
        markdown: { isTrusted: { enabledCommands: ["ptxfit.details"] } },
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
      fillClientCapabilities: (capabilities) =>
        (capabilities.experimental = {
          hoverImages: true,
          kernelPanel: true,
          codeLenses: vscode.workspace.getConfiguration("editor").get("codeLens", true),
          trustedWorkspace: vscode.workspace.isTrusted,
        }),
      initialize: () => undefined,
      getState: () => ({ kind: "static" }),
      clear: () => undefined,
    });
  }

  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    if ("registrationType" in feature && !FOR_SOURCE_TOO.test(feature.registrationType.method)) {
      const initialize = feature.initialize.bind(feature);
      feature.initialize = (capabilities) => {
        initialize(capabilities, PTX_FILES);
      };
    }
    super.registerFeature(feature);
  }

  /** A request that a restart has overtaken is no fault, though it fails with a stack trace. */
  override handleFailedRequest<T>(
    type: MessageSignature,
    token: vscode.CancellationToken | undefined,
    error: unknown,
    defaultValue: T,
    ...options: [showNotification?: boolean, throwOnCancel?: boolean]
  ): T {
    return this.isRunning()
      ? super.handleFailedRequest(type, token, error, defaultValue, ...options)
      : defaultValue;
  }

  override error(message: string, data?: unknown, isShown: boolean | "force" = true): void {
    super.error(message, data, this.hasRun && isShown);
  }
}
