// The view of every kernel in the workspace, the worst first. It asks only while it is in sight.
import * as vscode from "vscode";
import { LSPErrorCodes } from "vscode-languageclient/node";

import { childrenOf, type FileNode, gpusOf, itemOf, matching, type Node } from "./kernelNodes";
import * as protocol from "./protocol";
import type { Server } from "./server";

const SETTLE_MS = 400;

export class KernelsView implements vscode.Disposable {
  private files: protocol.KernelFile[] = [];
  private nodes: FileNode[] = [];
  private isReading = true;
  private filter = "";
  private timer: NodeJS.Timeout | undefined;
  private asking = Promise.resolve();
  private readonly changed = new vscode.EventEmitter<Node[] | undefined>();
  private readonly view = vscode.window.createTreeView<Node>("ptxfit.kernels", {
    showCollapseAll: true,
    treeDataProvider: {
      onDidChangeTreeData: this.changed.event,
      getTreeItem: itemOf,
      getChildren: (node) => (node ? childrenOf(node) : this.nodes),
    },
  });
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    const refreshSoon = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => void this.refresh(), SETTLE_MS);
    };
    this.subscriptions = vscode.Disposable.from(
      this.view,
      this.changed,
      server.onDidChange(refreshSoon),
      server.onDidReadFiles(() => void this.refresh()),
      vscode.workspace.onDidSaveTextDocument(refreshSoon),
      this.view.onDidChangeVisibility(() => void this.refresh()),
    );
    void this.refresh();
  }

  /** One request at a time, as each says which files the last has brought. */
  refresh(listsAnew = false): Promise<void> {
    if (!this.view.visible) return Promise.resolve();
    this.server.wake();
    return (this.asking = this.asking.then(() => this.ask(listsAnew)));
  }

  /** Filters as the user types. Escape puts the earlier filter back. */
  askForAFilter(): void {
    const box = vscode.window.createInputBox();
    let kept = (box.value = this.filter);
    box.title = "Filter kernels";
    box.placeholder = "Words in a name, a path or a GPU, or one such as spilled, stale or warning";
    box.onDidChangeValue((text) => {
      this.setFilter(text);
    });
    box.onDidAccept(() => {
      kept = box.value;
      box.hide();
    });
    box.onDidHide(() => {
      this.setFilter(kept);
      box.dispose();
    });
    box.show();
  }

  setFilter(text: string): void {
    this.filter = text.trim();
    void vscode.commands.executeCommand("setContext", "ptxfit.isFiltered", Boolean(this.filter));
    this.nodes = [];
    this.draw(true);
  }

  async compile(uri?: string): Promise<void> {
    const client = await this.server.started();
    const asking = client.sendRequest(protocol.compile, { uri });
    await vscode.window
      .withProgress({ location: { viewId: "ptxfit.kernels" } }, () => asking)
      .then(undefined, (error: unknown) => {
        if ((error as { code?: number }).code !== LSPErrorCodes.RequestCancelled) throw error;
      });
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private async ask(listsAnew: boolean): Promise<void> {
    const known = new Map(this.files.map((each) => [each.revision, each]));
    const asking = this.server.running?.sendRequest(protocol.workspace, {
      known: [...known.keys()],
      listsAnew,
    });
    // A server that is stopping, or is older than the extension, has no answer.
    const answer = await asking?.catch(() => undefined);
    this.isReading = answer?.isReading ?? !this.server.isDown;
    this.files = (answer?.files ?? []).flatMap((each) =>
      typeof each === "number" ? (known.get(each) ?? []) : each,
    );
    void vscode.commands.executeCommand(
      "setContext",
      "ptxfit.canCompile",
      Boolean(answer?.toCompile),
    );
    this.draw(false);
  }

  /** Drawing thousands of rows takes a while and drops a click, so only changed files are. */
  private draw(isAllNew: boolean): void {
    const words = this.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const before = new Map(this.nodes.map((each) => [each.file.uri, each]));
    const changed: FileNode[] = [];
    const nodes = this.files.flatMap((file) => {
      const node = before.get(file.uri) ?? { file, templates: [] };
      if (node.file !== file || !before.has(file.uri)) {
        changed.push(Object.assign(node, { file, templates: matching(file, words) }));
      }
      return node.templates.length > 0 || words.length === 0 ? [node] : [];
    });
    const isReordered =
      nodes.length !== this.nodes.length || nodes.some((each, at) => each !== this.nodes[at]);
    this.nodes = nodes;
    const shown = changed.filter((each) => before.has(each.file.uri));
    if (isAllNew || isReordered) this.changed.fire(undefined);
    else if (shown.length > 0) this.changed.fire(shown);
    this.view.message = this.message();
  }

  private message(): string {
    if (this.server.isDown) return "ptxfit's server is not running.";
    const templates = this.nodes.flatMap((each) => each.templates);
    const shown = templates.flatMap((each) => each.kernels);
    if (shown.length === 0 && this.filter) return `No kernel matches “${this.filter}”.`;
    if (shown.length === 0 && !this.isReading) {
      return "No kernels were found. Those in Python appear once their file is open.";
    }
    const count = (status: protocol.Status) =>
      shown.filter((each) => each.status === status).length;
    const gpus = gpusOf(templates).join(", ");
    return [
      this.isReading && "Reading…",
      `${String(shown.length)} ${shown.length === 1 ? "kernel" : "kernels"}` +
        (this.filter ? ` with “${this.filter}”` : "") +
        (gpus ? `, on ${gpus}.` : "."),
      count("stale") > 0 && `${String(count("stale"))} stale.`,
      count("unknown") > 0 && `${String(count("unknown"))} without figures.`,
    ]
      .filter(Boolean)
      .join(" ");
  }
}
