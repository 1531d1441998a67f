// The status bar item: the GPU, and whether the figures are exact.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import type { FileSummary } from "./protocol";
import type { Server } from "./server";

const MOST_GPUS_NAMED = 2;

export function statusBarItem(server: Server, file: ActiveFile): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("gpu", vscode.StatusBarAlignment.Right, 101);
  item.name = "ptxfit GPU";
  const subscription = file.onDidChange(() => {
    const { isDown } = server;
    item.backgroundColor = isDown
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    item.command = isDown ? "ptxfit.restartServer" : "ptxfit.pickGpu";
    if (server.isInstalling) {
      item.text = "$(sync~spin) ptxfit: installing";
      item.tooltip = "Click to see the log.";
      item.command = "ptxfit.showLog";
    } else if (file.summary) {
      const parts = [gpuNames(file.summary), file.summary.threads?.text, exactness(file.summary)];
      item.text = `$(chip) ${parts.filter(Boolean).join(" · ")}`;
      item.tooltip = explanation(file.summary);
    } else {
      item.text = isDown ? "$(warning) ptxfit" : "$(chip) ptxfit";
      item.tooltip = isDown ? "The server is not running. Click to start it." : "No figures yet.";
    }
    if (file.document) item.show();
    else item.hide();
  });
  return vscode.Disposable.from(item, subscription);
}

function gpuNames({ gpus, gpuOrigin }: FileSummary): string {
  if (gpuOrigin === "assumed") return "Pick a GPU";
  return gpus.length > MOST_GPUS_NAMED
    ? `${String(gpus.length)} GPUs`
    : gpus.join(", ") || "ptxfit";
}

function exactness(summary: FileSummary): string | undefined {
  const { registerSources: sources, kernels } = summary;
  if (summary.isStale) return "stale";
  if (kernels.length === 0 && summary.whyNotExact) return "no figures";
  if (sources.length === 0 && kernels.length > 0) return "cannot run this file";
  if (summary.caveat && sources.includes("ptxas")) return summary.caveat;
  if (sources.length > 1) return sources.includes("ptxas") ? "partly exact" : "not exact";
  return sources[0] === "ptxas" ? "exact" : sources[0];
}

function explanation(summary: FileSummary): string {
  const sources = {
    ptxas: "Registers without a mark are exact, from ptxas.",
    estimated: "Registers marked ~ are estimated.",
    declared: "Declared registers are virtual; the hardware uses far fewer.",
  };
  return [
    summary.gpus.length > 0 && `GPU: ${summary.gpus.join(", ")} (${summary.gpuSource}).`,
    ...summary.registerSources.map((each) => sources[each]),
    summary.threads?.why,
    summary.whyNotExact,
    "Click to pick a GPU.",
  ]
    .filter(Boolean)
    .join("\n");
}
