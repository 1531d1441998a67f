// The panel beside the editor, which shows all of one kernel and follows the cursor.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import * as vscode from "vscode";

import type { Action, Choice, FromThePanel, Page, Place, ToThePanel } from "../panel/page";
import { kindOf } from "./languages";
import { messageOf, whileShowing } from "./messages";
import { goTo } from "./places";
import * as protocol from "./protocol";
import type { Server } from "./server";

const SETTLE_MS = 150;
const COMMANDS = { peak: "ptxfit.goToPeak", machineCode: "ptxfit.showMachineCode" };

export class KernelPanel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private wanted: protocol.DetailsRequest = { uri: "" };
  private sectionToReveal: string | undefined;
  /** The text that was last swept. While it stays, another GPU or block size is swept too. */
  private swept: { uri: string; version: number | undefined } | undefined;
  private isSweeping = false;
  private isMovingTheCursor = false;
  private timer: NodeJS.Timeout | undefined;
  private refreshing = new vscode.CancellationTokenSource();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {
    this.subscriptions = vscode.Disposable.from(
      server.onDidChange(() => {
        this.refreshSoon();
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        if (textEditor === vscode.window.activeTextEditor) this.follow(textEditor);
      }),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        // Coming back from the panel to its own file changes nothing.
        if (editor?.document.uri.toString() !== this.wanted.uri) this.follow(editor);
      }),
    );
  }

  show(wanted: protocol.DetailsRequest, section = "summary"): void {
    const isTheSame = wanted.uri === this.wanted.uri && wanted.kernel === this.wanted.kernel;
    if (!isTheSame) this.swept = undefined;
    this.wanted = { gpu: this.wanted.gpu, ...wanted };
    this.sectionToReveal = section;
    // The hover whose link led here would lie over the panel. Older versions lack this command.
    vscode.commands.executeCommand("editor.action.hideHover").then(undefined, () => undefined);
    if (this.panel) this.panel.reveal(undefined, true);
    else this.panel = this.open();
    this.refreshSoon();
  }

  async showSweep(id: protocol.KernelId): Promise<void> {
    this.show(id, "sweep");
    await this.sweep(id);
  }

  /** Goes there, and leaves the panel with its kernel. */
  async goTo(place: Place): Promise<void> {
    this.isMovingTheCursor = true;
    await goTo(place).finally(() => setTimeout(() => (this.isMovingTheCursor = false), SETTLE_MS));
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.refreshing.dispose();
    this.subscriptions.dispose();
    this.panel?.dispose();
  }

  private open(): vscode.WebviewPanel {
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const panel = vscode.window.createWebviewPanel("ptxfit.kernel", "Kernel", place, {
      enableScripts: true,
      enableFindWidget: true,
      retainContextWhenHidden: true,
      localResourceRoots: [],
    });
    const read = (name: string) =>
      readFileSync(this.context.asAbsolutePath(`dist/${name}`), "utf8");
    const nonce = randomUUID();
    const policy = `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
    panel.webview.html = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <style nonce="${nonce}">${read("panel.css")}</style></head>
      <body><script nonce="${nonce}">${read("main.js")}</script></body></html>`;
    panel.onDidDispose(() => (this.panel = this.swept = undefined));
    panel.onDidChangeViewState(() => {
      this.refreshSoon();
    });
    panel.webview.onDidReceiveMessage((message: FromThePanel) =>
      this.take(message).catch((error: unknown) =>
        vscode.window.showWarningMessage(messageOf(error)),
      ),
    );
    return panel;
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (!this.panel || this.isMovingTheCursor || !editor) return;
    const [uri, { line }] = [editor.document.uri.toString(), editor.selection.active];
    if (uri === this.wanted.uri) this.wanted = { ...this.wanted, line };
    else if (kindOf(editor.document)) this.wanted = { uri, line, gpu: this.wanted.gpu };
    else return;
    this.refreshSoon();
  }

  private async take(message: FromThePanel): Promise<void> {
    const { uri, kernel, gpu, instance } = this.wanted;
    if ("goTo" in message) await this.goTo(message.goTo);
    else if ("choose" in message) this.choose(message.choose);
    else if ("isReady" in message) await this.refresh();
    else if (kernel === undefined) return;
    else if ("apply" in message) await this.apply({ uri, kernel }, message.apply);
    else await this.run(message.run, { uri, kernel, gpu, instance });
  }

  private choose(choice: Choice): void {
    this.wanted = { ...this.wanted, ...choice };
    void this.refresh();
  }

  private async run(action: Action, id: protocol.KernelId & Choice): Promise<void> {
    if (action === "sweep") await this.sweep(id);
    else await vscode.commands.executeCommand(COMMANDS[action], id);
  }

  private async sweep({ uri, kernel }: protocol.KernelId): Promise<void> {
    const client = await this.server.started();
    const swept = { uri, version: versionOf(uri) };
    [this.swept, this.isSweeping] = [undefined, true];
    const answer = await whileShowing("Building the kernel under each launch bound", (token) =>
      client.sendRequest(protocol.sweep, { uri, kernel }, token),
    ).finally(() => (this.isSweeping = false));
    if (answer === undefined || kernel !== this.wanted.kernel) return;
    [this.swept, this.sectionToReveal] = [swept, "sweep"];
    await this.refresh();
  }

  /** The server gives the edit only while the bound still does what its title says. */
  private async apply(id: protocol.KernelId, title: string): Promise<void> {
    const client = await this.server.started();
    const version = versionOf(id.uri);
    const edit = await client.sendRequest(protocol.boundEdit, { ...id, title });
    const converted = await client.protocol2CodeConverter.asWorkspaceEdit(edit);
    if (version !== versionOf(id.uri) || !(await vscode.workspace.applyEdit(converted))) {
      throw new Error("Nothing was applied, as the file has changed or cannot be edited.");
    }
    this.sectionToReveal = "summary";
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    if (this.panel?.visible) this.timer = setTimeout(() => void this.refresh(), SETTLE_MS);
  }

  /** First what is at hand, and then once more with the sections that take work. */
  private async refresh(): Promise<void> {
    this.refreshing.cancel();
    const { token } = (this.refreshing = new vscode.CancellationTokenSource());
    for (const waits of [false, true]) {
      const { wanted } = this;
      const asking = this.server.running?.sendRequest(
        protocol.details,
        { ...wanted, waits },
        token,
      );
      const page = await asking?.catch((error: unknown) => notice(messageOf(error)));
      if (token.isCancellationRequested || wanted !== this.wanted) return;
      const missing = asking ? "Open a file that has kernels." : "ptxfit's server is not running.";
      this.put(page ?? notice(missing));
      if (!page?.sections.some((each) => each.isPending)) return;
    }
  }

  private put(page: Page): void {
    const { uri, kernel, gpu, line } = this.wanted;
    if (page.kernel !== null) {
      const isAnother = kernel !== undefined && line !== undefined && page.kernel !== kernel;
      if (isAnother) this.swept = undefined;
      this.wanted = {
        ...(isAnother ? { uri, gpu } : this.wanted),
        kernel: page.kernel,
        line: undefined,
      };
    }
    const message: ToThePanel = { page, reveal: this.sectionToReveal };
    if (!page.sections.some((each) => each.isPending)) this.sectionToReveal = undefined;
    void this.panel?.webview.postMessage(message);
    const isTheSameText = this.swept?.uri === uri && this.swept.version === versionOf(uri);
    if (isTheSameText && !this.isSweeping && offersASweep(page))
      void this.take({ run: "sweep" }).catch(() => undefined);
  }
}

function versionOf(uri: string): number | undefined {
  return vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri)?.version;
}

function offersASweep({ sections }: Page): boolean {
  const blocks = sections.flatMap((each) => each.blocks);
  return blocks.some(
    (each) => each.kind === "buttons" && each.items.some(({ action }) => action === "sweep"),
  );
}

function notice(text: string): Page {
  const blocks = [{ kind: "text" as const, text, tone: "quiet", place: null }];
  return {
    title: "No kernel",
    kernel: null,
    sections: [{ key: "summary", title: "", isPending: false, blocks }],
  };
}
