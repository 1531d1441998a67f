import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

export type Search = { found: string } | { problem: string };

const PROGRAM = process.platform === "win32" ? "ptxfit-server.exe" : "ptxfit-server";

/** A relative path would point into the workspace, so only absolute ones count. */
export function findServer(setting: string | null | undefined): Search {
  if (setting) {
    const chosen = setting.trim().replace(/^~(?=[\\/])/, () => os.homedir());
    if (!path.isAbsolute(chosen)) {
      return { problem: "The setting ptxfit.serverPath must be an absolute path." };
    }
    return isProgram(chosen)
      ? { found: chosen }
      : { problem: `The setting ptxfit.serverPath names ${chosen}, which is not a program.` };
  }
  // uv and pipx install there, and an editor started from the desktop may not have it on PATH.
  const folders = [
    ...(process.env.PATH ?? "").split(path.delimiter),
    path.join(os.homedir(), ".local", "bin"),
  ];
  const found = folders
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, PROGRAM))
    .find(isProgram);
  return found
    ? { found }
    : {
        problem:
          "ptxfit-server was not found. Run `uv tool install '.[cuda]'` in a clone of ptxfit, " +
          "or set ptxfit.serverPath.",
      };
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}
