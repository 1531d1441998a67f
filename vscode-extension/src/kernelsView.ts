// The view that lists the file's kernels, the lowest occupancy first.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import { command } from "./messages";
import type { Kernel, KernelId } from "./protocol";
import type { Server } from "./server";

type Row = Kernel & KernelId;

export function kernelsView(server: Server, file: ActiveFile): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const treeDataProvider: vscode.TreeDataProvider<Row> = {
    onDidChangeTreeData: changed.event,
    getTreeItem: itemOf,
    getChildren: () =>
      (file.summary?.kernels ?? [])
        .map((each) => ({ ...each, uri: file.document?.uri.toString() ?? "", kernel: each.name }))
        .sort((one, other) => (one.ratio ?? -1) - (other.ratio ?? -1)),
  };
  const view = vscode.window.createTreeView("ptxfit.kernels", { treeDataProvider });
  let shown = "";
  return vscode.Disposable.from(
    changed,
    view,
    command("ptxfit.revealKernel", reveal),
    file.onDidChange(() => {
      view.description = file.summary?.gpus.join(", ");
      view.message = server.isDown
        ? "ptxfit's server is not running."
        : file.summary?.kernels.length === 0
          ? (file.summary.whyNotExact ?? "This file has no kernel.")
          : undefined;
      // A refresh drops a click that is under way.
      const now = JSON.stringify([file.document?.uri, file.summary?.kernels]);
      if (now !== shown) changed.fire();
      shown = now;
    }),
  );
}

function itemOf(row: Row): vscode.TreeItem {
  // A long name pushes the rest out of sight.
  const item = new vscode.TreeItem([row.share, row.shortName].filter(Boolean).join("  "));
  item.description = row.figures;
  item.tooltip = [row.displayName, row.figures, row.limit].filter(Boolean).join("\n");
  item.iconPath = row.meetsTarget
    ? new vscode.ThemeIcon("pass", new vscode.ThemeColor("testing.iconPassed"))
    : new vscode.ThemeIcon("warning", new vscode.ThemeColor("problemsWarningIcon.foreground"));
  item.command = { title: "Go to Kernel", command: "ptxfit.revealKernel", arguments: [row] };
  return item;
}

async function reveal({ uri, nameRange: { start } }: Row): Promise<void> {
  const selection = new vscode.Range(start.line, start.character, start.line, start.character);
  const visible = vscode.window.visibleTextEditors.find(
    (each) => each.document.uri.toString() === uri,
  );
  const options = { selection, viewColumn: visible?.viewColumn };
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), options);
}
