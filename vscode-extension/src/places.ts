import * as vscode from "vscode";

import type { Place } from "../panel/page";
import { kindOf } from "./languages";

/** The column of the editor that shows the file, or else of one that shows kernels. */
function columnOf(uri: string): vscode.ViewColumn {
  const editors = vscode.window.visibleTextEditors;
  const own = editors.find(({ document }) => document.uri.toString() === uri);
  return (
    (own ?? editors.find(({ document }) => kindOf(document)))?.viewColumn ?? vscode.ViewColumn.One
  );
}

/** The one to its right, which the panel may have too: three columns would each be too narrow. */
export function columnAfter(uri: string): vscode.ViewColumn {
  const columns = vscode.window.tabGroups.all.map((each) => each.viewColumn);
  return columns.find((each) => each > columnOf(uri)) ?? vscode.ViewColumn.Beside;
}

/** Unlike `showTextDocument`, the command does not keep a file open for minutes after its tab. */
export async function goTo({ uri, line }: Place, column = 0, isPreview = false): Promise<void> {
  const selection = new vscode.Range(line, column, line, column);
  const options = { selection, viewColumn: columnOf(uri), preview: isPreview };
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(uri), options);
}
