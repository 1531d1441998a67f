import * as vscode from "vscode";

import type { Place } from "../panel/page";
import { kindOf } from "./languages";

/** Puts the cursor there, in the editor that shows the file, or else one that shows kernels. */
export async function goTo(
  { uri, line }: Place,
  column?: number,
  isPreview = false,
): Promise<void> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  const own = document.lineAt(Math.min(line, document.lineCount - 1));
  const start = new vscode.Position(own.lineNumber, column ?? own.firstNonWhitespaceCharacterIndex);
  const editors = vscode.window.visibleTextEditors;
  const visible = editors.find((each) => each.document === document);
  await vscode.window.showTextDocument(document, {
    selection: new vscode.Range(start, start),
    viewColumn:
      (visible ?? editors.find((each) => kindOf(each.document)))?.viewColumn ??
      vscode.ViewColumn.One,
    preview: isPreview,
  });
}
