import * as vscode from "vscode";

import type { Choice } from "../panel/page";
import { ActiveFile } from "./activeFile";
import { setBlockSize } from "./blockSize";
import { offerAGpuOnce } from "./gpuOffer";
import { pickGpu } from "./gpuPicker";
import { type FileNode, type KernelNode, rowOf } from "./kernelNodes";
import { KernelPanel } from "./kernelPanel";
import { KernelsView } from "./kernelsView";
import { kindOf } from "./languages";
import { MachineCodeView } from "./machineCode";
import { command, whileShowing } from "./messages";
import { goTo } from "./places";
import * as protocol from "./protocol";
import { Server } from "./server";
import { statusBarItem } from "./statusBar";

type Meant = protocol.KernelId & Choice;

let stopServer: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ptxfit", { log: true });
  const server = new Server(context, log);
  const file = new ActiveFile(server);
  const panel = new KernelPanel(context, server);
  const view = new KernelsView(server);
  const machineCode = new MachineCodeView(server);
  // From a lens or the panel a command gets its kernel; from elsewhere, nothing or a file's URI.
  const onAKernel = (name: string, run: (kernel: Meant) => Promise<void>) =>
    command(name, async (given?: Partial<Meant>) => {
      const kernel = given?.uri && given.kernel ? (given as Meant) : await file.chooseKernel();
      if (kernel) await run(kernel);
    });
  const reveal = (node: KernelNode) =>
    goTo({ uri: node.file.uri, line: rowOf(node).line }, rowOf(node).column, true);
  const showTheView = () => vscode.commands.executeCommand("setContext", "ptxfit.hasKernels", true);
  const wakeFor = (document: vscode.TextDocument) => {
    if (server.isAsleep && kindOf(document)) {
      server.wake();
      void showTheView();
    }
  };
  context.subscriptions.push(
    log,
    server,
    file,
    panel,
    view,
    machineCode,
    statusBarItem(server, file),
    offerAGpuOnce(context.globalState, server, file),
    command("ptxfit.pickGpu", () => pickGpu(server, file)),
    command("ptxfit.showDetails", async (given?: Partial<Meant>) => {
      await server.started();
      const atTheCursor = { uri: file.uri, line: file.editor?.selection.active.line };
      panel.show(given?.uri && given.kernel ? (given as Meant) : atTheCursor);
    }),
    onAKernel("ptxfit.goToPeak", async (kernel) => {
      const client = await server.started();
      const peak = await whileShowing("Finding the peak", (token) =>
        client.sendRequest(protocol.peak, kernel, token),
      );
      if (peak) await panel.goTo({ uri: peak.uri, line: peak.range.start.line });
    }),
    onAKernel("ptxfit.setBlockSize", (kernel) => setBlockSize(server, kernel)),
    onAKernel("ptxfit.showSweep", (kernel) => panel.showSweep(kernel)),
    onAKernel("ptxfit.showMachineCode", (kernel) => machineCode.show(kernel)),
    command("ptxfit.showPtx", async () => {
      const { editor, uri } = file;
      if (editor === undefined || file.kind === "ptx") {
        throw new Error("Open a CUDA or Triton file first.");
      }
      await server.started();
      await vscode.commands.executeCommand("ptxfit.ptx", uri, editor.selection.active.line);
    }),
    command("ptxfit.showKernels", async () => {
      await showTheView();
      await vscode.commands.executeCommand("ptxfit.kernels.focus");
    }),
    command("ptxfit.revealKernel", reveal),
    command("ptxfit.showDetailsOfRow", async (node: KernelNode) => {
      await reveal(node);
      const { name, line } = rowOf(node);
      panel.show({ uri: node.file.uri, line, kernel: name, instance: name });
    }),
    command("ptxfit.filterKernels", () => {
      view.askForAFilter();
    }),
    command("ptxfit.clearFilter", () => {
      view.setFilter("");
    }),
    command("ptxfit.refreshKernels", () => view.refresh(true)),
    command("ptxfit.compileKernels", () => view.compile()),
    command("ptxfit.compileFile", (node: FileNode) => view.compile(node.file.uri)),
    command("ptxfit.installTools", () => server.installTools()),
    command("ptxfit.restartServer", () => server.restart()),
    command("ptxfit.showLog", () => {
      log.show();
    }),
    vscode.workspace.onDidOpenTextDocument(wakeFor),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      wakeFor(document);
    }),
  );
  stopServer = () => server.stop();
  vscode.workspace.textDocuments.forEach(wakeFor);
  void vscode.workspace
    .findFiles("**/*.{cu,cuh,ptx}", undefined, 1)
    .then((found) => found.length > 0 && showTheView());
}

export async function deactivate(): Promise<void> {
  await stopServer?.();
}
