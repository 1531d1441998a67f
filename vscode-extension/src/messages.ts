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

/** Shows `title` with a Cancel button meanwhile. Gives nothing if that is pressed. */
export async function whileShowing<T>(
  title: string,
  ask: (token: vscode.CancellationToken) => Promise<T>,
): Promise<T | undefined> {
  const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
  return vscode.window.withProgress(options, (_, token) =>
    ask(token).catch((error: unknown) => {
      if (!token.isCancellationRequested) throw error;
      return undefined;
    }),
  );
}
