import * as vscode from "vscode";

import { ActiveFile } from "./activeFile";
import { setBlockSize } from "./blockSize";
import { pickGpu } from "./gpuPicker";
import { Installer } from "./installer";
import { kernelsView } from "./kernelsView";
import { kindOf } from "./languages";
import { MachineCodeView } from "./machineCode";
import { command } from "./messages";
import type { KernelId, MachineCodeRequest } from "./protocol";
import { Server } from "./server";
import { statusBarItem } from "./statusBar";
import { SweepPanel } from "./sweepPanel";

let stopServer: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ptxfit", { log: true });
  const server = new Server(new Installer(context, log), log);
  const file = new ActiveFile(server);
  const sweeps = new SweepPanel(server);
  const machineCode = new MachineCodeView(server);
  // From a row of the view a command gets its kernel; from elsewhere, nothing or a file's URI.
  const kernelOf = (given?: Partial<KernelId>) =>
    given?.uri && given.kernel ? { uri: given.uri, kernel: given.kernel } : file.chooseKernel();
  const wakeFor = (document: vscode.TextDocument) => {
    if (server.isAsleep && kindOf(document)) server.wake();
  };
  context.subscriptions.push(
    log,
    server,
    file,
    sweeps,
    machineCode,
    statusBarItem(server, file),
    kernelsView(server, file),
    command("ptxfit.pickGpu", () => pickGpu(server, file)),
    command("ptxfit.setBlockSize", async (given?: KernelId) => {
      const kernel = await kernelOf(given);
      if (kernel) await setBlockSize(server, kernel);
    }),
    command("ptxfit.showSweep", async (given?: KernelId) => {
      const kernel = await kernelOf(given);
      if (kernel) await sweeps.show(kernel);
    }),
    command("ptxfit.showMachineCode", async (given?: MachineCodeRequest) => {
      const kernel = await kernelOf(given);
      if (kernel) await machineCode.show({ ...kernel, gpu: given?.gpu });
    }),
    command("ptxfit.showPtx", async () => {
      const { editor, uri } = file;
      if (editor === undefined || file.kind === "ptx") {
        throw new Error("Open a CUDA or Triton file first.");
      }
      await server.started();
      await vscode.commands.executeCommand("ptxfit.ptx", uri, editor.selection.active.line);
    }),
    vscode.workspace.onDidOpenTextDocument(wakeFor),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      wakeFor(document);
    }),
    command("ptxfit.restartServer", () => server.restart()),
    command("ptxfit.showLog", () => {
      log.show();
    }),
  );
  stopServer = () => server.stop();
  vscode.workspace.textDocuments.forEach(wakeFor);
}

export async function deactivate(): Promise<void> {
  await stopServer?.();
}
