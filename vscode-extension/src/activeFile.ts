// The file of kernels in front, and the server's summary of it.
import * as vscode from "vscode";

import { type Kind, kindOf } from "./languages";
import { LISTING_SCHEME } from "./machineCode";
import * as protocol from "./protocol";
import type { Server } from "./server";

const SETTLE_MS = 100;

export class ActiveFile implements vscode.Disposable {
  document: vscode.TextDocument | undefined;
  summary: protocol.FileSummary | undefined;
  private timer: NodeJS.Timeout | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable;

  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Server) {
    const refreshSoon = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.refresh(), SETTLE_MS);
    };
    this.subscriptions = vscode.Disposable.from(
      this.changed,
      server.onDidChange(refreshSoon),
      vscode.window.onDidChangeActiveTextEditor(refreshSoon),
      vscode.window.onDidChangeVisibleTextEditors(refreshSoon),
      // Also raised when a file's language is changed.
      vscode.workspace.onDidOpenTextDocument(refreshSoon),
    );
    refreshSoon();
  }

  /** It stays while the panel, the machine code or the log has the focus. */
  get editor(): vscode.TextEditor | undefined {
    const active = vscode.window.activeTextEditor;
    const editor =
      active && !["output", LISTING_SCHEME].includes(active.document.uri.scheme)
        ? active
        : vscode.window.visibleTextEditors.find((each) => each.document === this.document);
    return editor && kindOf(editor.document) ? editor : undefined;
  }

  get kind(): Kind | undefined {
    const { editor } = this;
    return editor && kindOf(editor.document);
  }

  /** As the server knows it. */
  get uri(): string {
    return this.editor?.document.uri.toString() ?? "";
  }

  /** The kernel at the cursor, or the only one, or the one that the user chooses. */
  async chooseKernel(): Promise<protocol.KernelId | undefined> {
    const { editor, uri } = this;
    if (editor === undefined) {
      throw new Error("Open a file that has kernels first.");
    }
    const client = await this.server.started();
    const summary = await client.sendRequest(protocol.kernels, { uri });
    const kernels = summary?.kernels ?? [];
    if (kernels.length === 0) {
      throw new Error(summary?.whyNotExact ?? "This file has no kernel.");
    }
    const { line } = editor.selection.active;
    const here = kernels.find(({ range }) => range.start.line <= line && line <= range.end.line);
    const rows = kernels.map((each) => ({
      ...each,
      label: each.shortName,
      description: each.figures,
    }));
    const kernel =
      here ??
      (rows.length === 1
        ? rows[0]
        : await vscode.window.showQuickPick(rows, { title: "Which kernel?" }));
    return kernel && { uri, kernel: kernel.name };
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private async refresh(): Promise<void> {
    const { editor, uri, timer } = this;
    if (editor?.document !== this.document) {
      this.show(editor?.document, undefined);
    }
    const request = editor && this.server.running?.sendRequest(protocol.kernels, { uri });
    // A server that is stopping, or is older than the extension, has no answer.
    const summary = await request?.catch(() => undefined);
    if (timer === this.timer) {
      this.show(editor?.document, summary ?? undefined);
    }
  }

  private show(document: typeof this.document, summary: typeof this.summary): void {
    this.document = document;
    this.summary = summary;
    void vscode.commands.executeCommand("setContext", "ptxfit.kind", document && kindOf(document));
    this.changed.fire();
  }
}
