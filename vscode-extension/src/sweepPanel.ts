// Runs the sweep, shows it beside the editor, and applies the row that the user chooses.
import * as vscode from "vscode";

import { messageOf, whileShowing } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";
import { sweepPage } from "./sweepPage";

export class SweepPanel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private shown:
    { id: protocol.KernelId; sweep: protocol.Sweep; document: vscode.TextDocument } | undefined;

  constructor(private readonly server: Server) {}

  async show({ uri, kernel }: protocol.KernelId, notice?: string): Promise<void> {
    const client = await this.server.started();
    const id = { uri, kernel };
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    const sweep = await whileShowing("Building the kernel under each launch bound", (token) =>
      client.sendRequest(protocol.sweep, id, token),
    );
    if (sweep) {
      this.shown = { id, sweep, document };
      this.panel ??= this.open();
      this.panel.title = `Sweep: ${sweep.kernel}`;
      this.panel.webview.html = sweepPage(sweep, notice);
      this.panel.reveal();
    }
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private open(): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel("ptxfit.sweep", "", vscode.ViewColumn.Beside, {
      enableScripts: true,
      localResourceRoots: [],
    });
    panel.onDidDispose(() => (this.panel = undefined));
    panel.webview.onDidReceiveMessage(({ table, row }: { table: number; row: number }) =>
      this.apply(table, row).catch((error: unknown) =>
        vscode.window.showWarningMessage(messageOf(error)),
      ),
    );
    return panel;
  }

  private async apply(table: number, row: number): Promise<void> {
    const edit = this.shown?.sweep.tables[table]?.rows[row]?.edit;
    if (!this.shown || !edit) return;
    const { id, sweep, document } = this.shown;
    const client = await this.server.started();
    if (document.isClosed || document.version !== sweep.version) {
      await this.show(id, "The file had changed, so nothing was applied. These figures are new.");
    } else if (
      await vscode.workspace.applyEdit(await client.protocol2CodeConverter.asWorkspaceEdit(edit))
    ) {
      this.panel?.dispose();
    }
  }
}
