import * as vscode from "vscode";

/** VS Code makes a link of `[text](command:...)` in a message, which may quote a user's file. */
export function messageOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replaceAll("](", "] (");
}

/** A command whose failure is told in its own words. */
export function command(name: string, run: (given: never) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(name, async (given: never) => {
    try {
      await run(given);
    } catch (error) {
      void vscode.window.showWarningMessage(messageOf(error));
    }
  });
}
