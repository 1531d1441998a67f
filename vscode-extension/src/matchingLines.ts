// The cursor in a file of kernels or in its machine code marks the lines that match it, in both.
import * as vscode from "vscode";

import type * as protocol from "./protocol";

export interface Listing {
  source: vscode.TextDocument;
  code: protocol.MachineCode;
  isStale?: boolean;
}

export interface Marks {
  dispose(): void;
  update(): void;
}

/** `listings` are by the URIs of their documents. */
export function markMatchingLines(listings: ReadonlyMap<string, Listing>): Marks {
  const colour = new vscode.ThemeColor("editor.findMatchHighlightBackground");
  const decoration = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: colour,
    overviewRulerColor: colour,
    overviewRulerLane: vscode.OverviewRulerLane.Full,
  });

  function mark(scrolls: boolean): void {
    const active = vscode.window.activeTextEditor;
    const marked = active ? matching(active, listings) : new Map<string, number[]>();
    for (const editor of vscode.window.visibleTextEditors) {
      const lines = marked.get(editor.document.uri.toString()) ?? [];
      const ranges = lines.map((line) => new vscode.Range(line, 0, line, 0));
      editor.setDecorations(decoration, ranges);
      const isSeen = ranges.some((each) => editor.visibleRanges.some((r) => r.contains(each)));
      if (scrolls && ranges[0] && !isSeen && editor.document !== active?.document) {
        editor.revealRange(ranges[0], vscode.TextEditorRevealType.InCenter);
      }
    }
  }

  const update = () => {
    mark(false);
  };
  const follow = () => {
    mark(true);
  };
  const subscriptions = vscode.Disposable.from(
    decoration,
    vscode.window.onDidChangeTextEditorSelection(follow),
    vscode.window.onDidChangeVisibleTextEditors(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidChangeTextDocument(update),
  );
  return { update, dispose: () => void subscriptions.dispose() };
}

/** The lines to mark in each document, counted from 0. */
function matching(
  { document, selection }: vscode.TextEditor,
  listings: ReadonlyMap<string, Listing>,
): Map<string, number[]> {
  const marked = new Map<string, number[]>();
  const visible = vscode.window.visibleTextEditors.map((each) => each.document.uri.toString());
  const isSelected = (line: number) => selection.start.line <= line && line <= selection.end.line;
  for (const [address, { source, code, isStale }] of listings) {
    const isInListing = address === document.uri.toString();
    // After an edit, the old lines would mark the wrong instructions.
    const isCurrent = !isStale && source.version === code.version;
    if (!isCurrent || !visible.includes(address) || (!isInListing && source !== document)) continue;
    const sources = code.lines.map((line) => line - 1);
    const chosen = new Set(
      sources.filter((at, row) => at >= 0 && isSelected(isInListing ? row : at)),
    );
    marked.set(
      address,
      sources.flatMap((at, row) => (chosen.has(at) ? [row] : [])),
    );
    marked.set(source.uri.toString(), [...(marked.get(source.uri.toString()) ?? []), ...chosen]);
  }
  return marked;
}
