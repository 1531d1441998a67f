// Finds programs. Nothing here looks at the workspace, so it cannot choose one.
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

export type Search = { found: string } | { problem: string } | { isMissing: true };

const IS_WINDOWS = process.platform === "win32";
export const SERVER = "ptxfit-server";

/** `installed` is the extension's own copy, which comes last. */
export function findServer(setting: string | null | undefined, installed?: string): Search {
  if (setting?.trim()) {
    const chosen = setting.trim().replace(/^~(?=[\\/])/, () => os.homedir());
    if (!path.isAbsolute(chosen)) {
      return { problem: "The setting ptxfit.serverPath must be an absolute path." };
    }
    return isProgram(chosen)
      ? { found: chosen }
      : { problem: `The setting ptxfit.serverPath names ${chosen}, which is not a program.` };
  }
  const inToolEnvironments = toolFolders().map((each) =>
    programIn(path.join(each, "ptxfit"), SERVER),
  );
  const found = [...findAll(SERVER), ...inToolEnvironments, installed ?? ""].find(isProgram);
  return found ? { found } : { isMissing: true };
}

/** On PATH, then where uv and pipx put commands: a desktop's PATH often lacks those. */
export function findAll(name: string): string[] {
  const { PATH = "", UV_TOOL_BIN_DIR, XDG_BIN_HOME, PIPX_BIN_DIR } = process.env;
  const usual = [path.join(os.homedir(), ".local", "bin"), "/opt/homebrew/bin", "/usr/local/bin"];
  return absolute([
    ...PATH.split(path.delimiter),
    UV_TOOL_BIN_DIR,
    XDG_BIN_HOME,
    PIPX_BIN_DIR,
    ...usual,
  ])
    .map((folder) => path.join(folder, IS_WINDOWS ? `${name}.exe` : name))
    .filter(isProgram);
}

export function programIn(environment: string, name: string): string {
  return path.join(environment, ...(IS_WINDOWS ? ["Scripts", `${name}.exe`] : ["bin", name]));
}

/** Where uv and pipx keep each tool's environment. */
function toolFolders(): string[] {
  const { UV_TOOL_DIR, PIPX_HOME, XDG_DATA_HOME, APPDATA, LOCALAPPDATA } = process.env;
  const home = os.homedir();
  const data = absolute([XDG_DATA_HOME, path.join(home, ".local", "share"), APPDATA]);
  const pipxParents = absolute([...data, path.join(home, ".local"), home, LOCALAPPDATA]);
  const pipxHomes = absolute([PIPX_HOME, ...pipxParents.map((each) => path.join(each, "pipx"))]);
  return absolute([
    UV_TOOL_DIR,
    ...data.map((each) => path.join(each, "uv", "tools")),
    ...pipxHomes.map((each) => path.join(each, "venvs")),
  ]);
}

/** A relative path would point into the workspace. */
function absolute(folders: (string | undefined)[]): string[] {
  return folders.filter((each): each is string => each !== undefined && path.isAbsolute(each));
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}
