// With no GPU chosen, offers this machine's own, or else asks for one. Each happens only once.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import { useAndOfferToSave } from "./gpuSaving";
import { messageOf } from "./messages";
import * as protocol from "./protocol";
import type { Server } from "./server";

const NOT_CHOSEN = ["assumed", "target", "guess", "build"];
const OFFERED = "gpusOffered";

export function offerAGpuOnce(
  memory: vscode.Memento,
  server: Server,
  file: ActiveFile,
): vscode.Disposable {
  const seenOrigins = new Set<string>();

  async function offer({ gpus, gpuOrigin, gpuSource }: protocol.FileSummary): Promise<void> {
    const native = await server.nativeGpus();
    const known = (await server.running?.sendRequest(protocol.gpus, { uri: file.uri })) ?? [];
    const cannotRunIt = known.some((each) => native.includes(each.name) && !each.runsTheFile);
    const own = native.join(", ");
    // A build names its GPUs, so there is no need to ask for others.
    if (memory.get(OFFERED) === own || cannotRunIt || (gpuOrigin === "build" && !own)) return;
    await memory.update(OFFERED, own);
    const [use, pick] = [`Use ${own}`, own ? "Pick Another…" : "Pick GPU…"];
    const question = own ? `This machine's GPU is ${own}.` : "Which GPU do you use?";
    const meanwhile =
      gpuOrigin === "assumed" ? `assumes ${gpus.join(", ")}` : `goes by ${gpuSource}`;
    const message = `${question} Until you pick one, ptxfit ${meanwhile}.`;
    const choice = await vscode.window.showInformationMessage(message, ...(own ? [use] : []), pick);
    if (choice === use) await useAndOfferToSave(server, file, native, true);
    else if (choice === pick) await vscode.commands.executeCommand("ptxfit.pickGpu");
  }

  return file.onDidChange(() => {
    const { summary } = file;
    const origin = summary?.kernels.length ? (summary.gpuOrigin ?? "") : "";
    if (summary && NOT_CHOSEN.includes(origin) && !seenOrigins.has(origin)) {
      seenOrigins.add(origin);
      offer(summary).catch((error: unknown) => vscode.window.showWarningMessage(messageOf(error)));
    }
  });
}
