// Installs the wheel that the extension carries, into an environment of the extension's own.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

import { findAll, programIn, SERVER } from "./programs";

const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const TOOLS = "[nvcc]";
const IS_NEW_ENOUGH = "import sys, venv; sys.exit(sys.version_info < (3, 11))";

export class Installer {
  private readonly storage: string;
  private readonly wheels: string;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.storage = context.globalStorageUri.fsPath;
    this.wheels = context.asAbsolutePath(path.join("dist", "wheel"));
  }

  /** Undefined unless this very wheel was installed to the end. */
  get server(): string | undefined {
    const isCurrent =
      fs.existsSync(this.receipt) && fs.readFileSync(this.receipt, "utf8") === this.fingerprint();
    return isCurrent ? programIn(this.environment, SERVER) : undefined;
  }

  /** An earlier version of the extension installed its own. */
  get isOutdated(): boolean {
    return fs.existsSync(this.receipt) && this.server === undefined;
  }

  async install(withTools: boolean, token: vscode.CancellationToken): Promise<void> {
    fs.mkdirSync(this.storage, { recursive: true });
    fs.rmSync(this.environment, { recursive: true, force: true });
    const [uv] = findAll("uv");
    if (uv === undefined) {
      await this.run(await this.findPython(token), ["-m", "venv", this.environment], token);
    } else {
      await this.run(uv, ["venv", "--no-project", "--python", ">=3.11", this.environment], token);
    }
    await this.add(this.wheel() + (withTools ? TOOLS : ""), token);
    // The server's advice on a missing tool also looks for this file.
    fs.writeFileSync(this.receipt, this.fingerprint());
  }

  addTools(token: vscode.CancellationToken): Promise<void> {
    return this.add(this.wheel() + TOOLS, token);
  }

  private async add(requirement: string, token: vscode.CancellationToken): Promise<void> {
    const python = programIn(this.environment, "python");
    const [uv] = findAll("uv");
    if (uv !== undefined) {
      await this.run(uv, ["pip", "install", "--python", python, requirement], token);
      return;
    }
    // An environment that uv once made has no pip.
    if (!fs.existsSync(programIn(this.environment, "pip3")))
      await this.run(python, ["-m", "ensurepip"], token);
    await this.run(python, ["-m", "pip", "install", "--no-input", requirement], token);
  }

  private get environment(): string {
    return path.join(this.storage, "server");
  }

  private get receipt(): string {
    return path.join(this.environment, "installed-wheel");
  }

  private wheel(): string {
    const name = fs.readdirSync(this.wheels).find((each) => each.endsWith(".whl"));
    if (name === undefined) {
      throw new Error("This build of the extension carries no wheel.");
    }
    return path.join(this.wheels, name);
  }

  private fingerprint(): string {
    return createHash("sha256").update(fs.readFileSync(this.wheel())).digest("hex");
  }

  private async findPython(token: vscode.CancellationToken): Promise<string> {
    for (const python of PYTHONS.flatMap(findAll)) {
      try {
        await this.run(python, ["-c", IS_NEW_ENOUGH], token);
        return python;
      } catch (error) {
        if (token.isCancellationRequested) throw error;
      }
    }
    throw new Error("It needs uv, or Python 3.11 or later. Install one of them, and try again.");
  }

  private run(program: string, words: string[], token: vscode.CancellationToken): Promise<void> {
    this.log.info([program, ...words].join(" "));
    // Not in the workspace, whose files could choose a Python or a package index.
    const child = spawn(program, words, { cwd: this.storage, stdio: ["ignore", "pipe", "pipe"] });
    const cancellation = token.onCancellationRequested(() => child.kill());
    let lastLine = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        this.log.info(text.trimEnd());
        lastLine = text.trim().split("\n").at(-1)?.trim() || lastLine;
      });
    }
    return new Promise<void>((resolve, reject) => {
      child.on("error", reject).on("close", (status) => {
        if (status === 0) resolve();
        else reject(new Error(`${path.basename(program)} failed: ${lastLine}`));
      });
    }).finally(() => {
      cancellation.dispose();
    });
  }
}
