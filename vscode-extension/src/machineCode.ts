// Kernels' machine code as read-only documents, which follow the edits of their source.
import * as vscode from "vscode";

import { type Listing, markMatchingLines } from "./matchingLines";
import { messageOf, whileShowing } from "./messages";
import { columnAfter } from "./places";
import * as protocol from "./protocol";
import type { Server } from "./server";

export const LISTING_SCHEME = "ptxfit-sass";

const SETTLE_MS = 300;
const FORGOTTEN = "// Run “ptxfit: Show Machine Code” in the kernel's file to see this again.\n";

interface Shown extends Listing {
  request: protocol.MachineCodeRequest;
  text: string;
}

export class MachineCodeView implements vscode.Disposable {
  private readonly listings = new Map<string, Shown>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly marks = markMatchingLines(this.listings);
  private readonly subscriptions: vscode.Disposable;
  private timer: NodeJS.Timeout | undefined;
  private refreshing = new vscode.CancellationTokenSource();

  constructor(private readonly server: Server) {
    const refreshSoon = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => {
        this.refreshVisible();
      }, SETTLE_MS);
    };
    this.subscriptions = vscode.Disposable.from(
      this.changed,
      this.marks,
      server.onDidChange(refreshSoon),
      vscode.window.onDidChangeVisibleTextEditors(refreshSoon),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.listings.delete(uri.toString())),
      vscode.languages.registerDocumentSymbolProvider(
        { scheme: LISTING_SCHEME },
        { provideDocumentSymbols: underTheHeadings },
      ),
      vscode.workspace.registerTextDocumentContentProvider(LISTING_SCHEME, {
        onDidChange: this.changed.event,
        provideTextDocumentContent: (uri) => this.listings.get(uri.toString())?.text ?? FORGOTTEN,
      }),
    );
  }

  async show({ uri, kernel, gpu, instance }: protocol.MachineCodeRequest): Promise<void> {
    const client = await this.server.started();
    const request = { uri, kernel, gpu, instance };
    const source = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    const code = await whileShowing("Building the kernel's machine code", (token) =>
      client.sendRequest(protocol.machineCode, request, token),
    );
    if (!code) return;
    const address = vscode.Uri.from({
      scheme: LISTING_SCHEME,
      path: `${code.title}.sass.txt`,
      query: JSON.stringify([uri, kernel]),
    });
    this.put(address, { request, source, code, text: code.text });
    const editors = vscode.window.visibleTextEditors;
    const other = editors.find(({ document }) => document.uri.scheme === LISTING_SCHEME);
    await vscode.window.showTextDocument(address, {
      viewColumn: other?.viewColumn ?? columnAfter(uri),
      preserveFocus: true,
      selection: new vscode.Range(0, 0, 0, 0),
    });
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.refreshing.dispose();
    this.subscriptions.dispose();
  }

  private put(address: vscode.Uri, shown: Shown): void {
    const before = this.listings.get(address.toString());
    this.listings.set(address.toString(), shown);
    if (before?.text !== shown.text) this.changed.fire(address);
    this.marks.update();
  }

  private refreshVisible(): void {
    this.refreshing.cancel();
    this.refreshing = new vscode.CancellationTokenSource();
    for (const { document } of vscode.window.visibleTextEditors) {
      void this.refresh(document.uri, this.refreshing.token);
    }
  }

  private async refresh(address: vscode.Uri, token: vscode.CancellationToken): Promise<void> {
    const shown = this.listings.get(address.toString());
    const client = this.server.running;
    if (!shown || !client) return;
    let fresh: Partial<Shown>;
    try {
      const request = { ...shown.request, isRefresh: true };
      const code = await client.sendRequest(protocol.machineCode, request, token);
      const source = vscode.workspace.textDocuments.find((d) => d.uri.toString() === request.uri);
      fresh = { code, text: code.text, source: source ?? shown.source, isStale: false };
    } catch (error) {
      fresh = { text: `// Out of date. ${messageOf(error)}\n${shown.code.text}`, isStale: true };
    }
    const isOvertaken = this.listings.get(address.toString()) !== shown;
    if (!token.isCancellationRequested && !isOvertaken) this.put(address, { ...shown, ...fresh });
  }
}

/** VS Code keeps the first line of a symbol in view, and this one's has the columns' headings. */
function underTheHeadings(listing: vscode.TextDocument): vscode.DocumentSymbol[] {
  const start = listing.positionAt(listing.getText().search(/^ *Line Offset/m));
  const range = new vscode.Range(start, new vscode.Position(listing.lineCount - 1, 0));
  return [
    new vscode.DocumentSymbol(
      "Instructions",
      "",
      vscode.SymbolKind.Function,
      range,
      new vscode.Range(start, start),
    ),
  ];
}
