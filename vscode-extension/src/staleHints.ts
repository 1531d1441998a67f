import * as vscode from "vscode";
import { InlayHintRequest, type LanguageClient } from "vscode-languageclient/node";

const PATIENCE_MS = 1000;

/**
 * VS Code listens for "refresh your hints" only once a file's first hints have come back. If ptxas
 * answers in between, the estimate would stay. So say it again when new figures are not asked for.
 */
export class StaleHints {
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(private readonly client: () => LanguageClient | undefined) {}

  figuresChanged(uri: vscode.Uri): void {
    this.asked(uri);
    const refresh = () => {
      this.timers.delete(uri.toString());
      const feature = this.client()?.getFeature(InlayHintRequest.method);
      for (const { document } of vscode.window.visibleTextEditors) {
        if (document.uri.toString() === uri.toString()) {
          feature?.getProvider(document)?.onDidChangeInlayHints.fire();
        }
      }
    };
    this.timers.set(uri.toString(), setTimeout(refresh, PATIENCE_MS));
  }

  asked(uri: vscode.Uri): void {
    clearTimeout(this.timers.get(uri.toString()));
    this.timers.delete(uri.toString());
  }
}
