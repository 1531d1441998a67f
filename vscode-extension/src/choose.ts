import * as vscode from "vscode";

interface Options<Row> {
  matchOnDescription?: boolean;
  title: string;
  placeholder: string;
  /** Where the cursor starts. */
  active?: Row;
  /** A last row for what was typed, if that can be used as it is. */
  asTyped: (text: string) => Row | undefined;
}

/** `showQuickPick`, with a row to start on and room for a value that is not in the list. */
export function choose<Row extends vscode.QuickPickItem & { isARefusal?: boolean }>(
  rows: Row[],
  { title, placeholder, active, asTyped, matchOnDescription = false }: Options<Row>,
): Promise<Row | undefined> {
  const picker = vscode.window.createQuickPick<Row>();
  Object.assign(picker, { title, placeholder, matchOnDescription, items: rows });
  picker.activeItems = active ? [active] : [];
  picker.onDidChangeValue((text) => {
    const typed = text.trim() ? asTyped(text.trim()) : undefined;
    picker.items = typed ? [...rows, { ...typed, alwaysShow: true }] : rows;
  });
  picker.show();
  return new Promise<Row | undefined>((resolve) => {
    picker.onDidAccept(() => {
      const [row] = picker.selectedItems.length > 0 ? picker.selectedItems : picker.activeItems;
      // With no row that can be used, the list stays for the text to be corrected.
      if (row && !row.isARefusal) resolve(row);
    });
    picker.onDidHide(() => {
      resolve(undefined);
    });
  }).finally(() => {
    picker.dispose();
  });
}
