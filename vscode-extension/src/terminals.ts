// Messages name the `ptxfit` command, so the editor's terminals get the one beside the server.
import * as fs from "node:fs";
import * as path from "node:path";
import type * as vscode from "vscode";

/** It comes last on PATH, and alone, as its folder also has a Python. Throws if it cannot. */
export function putCommandInTerminals(context: vscode.ExtensionContext, server: string): void {
  const name = `ptxfit${path.extname(server)}`;
  const command = path.join(path.dirname(fs.realpathSync(server)), name);
  if (!fs.existsSync(command)) return;
  const folder = path.join(context.globalStorageUri.fsPath, "bin");
  const own = path.join(folder, name);
  fs.mkdirSync(folder, { recursive: true });
  fs.rmSync(own, { force: true });
  // Windows allows few users a link, and its launchers work from anywhere.
  if (process.platform === "win32") fs.copyFileSync(command, own);
  else fs.symlinkSync(command, own);
  const variables = context.environmentVariableCollection;
  variables.description = "Adds the ptxfit command";
  // A login shell may set PATH anew, so it is added again once that has started.
  variables.append("PATH", path.delimiter + folder, {
    applyAtProcessCreation: true,
    applyAtShellIntegration: true,
  });
}
