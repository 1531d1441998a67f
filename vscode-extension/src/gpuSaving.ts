// Saves a pick of GPUs to the editor's settings, or to the project's.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import * as protocol from "./protocol";
import type { Server } from "./server";

interface Row extends vscode.QuickPickItem {
  target?: vscode.ConfigurationTarget | "project";
}

const STRONGER_THAN_SETTINGS = ["project", "comment"];

/** The pick applies at once. It is cleared once a saved setting gives the same GPUs. */
export async function useAndOfferToSave(
  server: Server,
  file: ActiveFile,
  gpus: string[],
  isTheMachinesOwn = false,
): Promise<void> {
  await server.pick({ gpus });
  const { Global, Workspace } = vscode.ConfigurationTarget;
  const inAFolder: Row[] = [
    { label: "Save to this workspace's settings", target: Workspace },
    {
      label: "Save to ptxfit.toml",
      description: "For your team and the ptxfit command too",
      target: "project",
    },
  ];
  const forNow = { label: "Until this window closes" };
  const forGood: Row[] = [
    { label: "Save to my settings", description: "For every project", target: Global },
    ...(vscode.workspace.workspaceFolders ? inAFolder : []),
  ];
  // The machine's own is offered only once, so Enter should keep it.
  const rows: Row[] = isTheMachinesOwn ? [...forGood, forNow] : [forNow, ...forGood];
  const { target } =
    (await vscode.window.showQuickPick(rows, { title: `Keep ${gpus.join(", ")}?` })) ?? {};
  if (target === undefined) return;

  const [client, { uri }] = [await server.started(), file];
  const settings = () => vscode.workspace.getConfiguration("ptxfit", file.document);
  if (target === "project") await client.sendRequest(protocol.saveGpus, { uri, gpus });
  else await settings().update("gpus", gpus, target);
  await server.pick({ gpus: undefined });

  const summary = await client.sendRequest(protocol.kernels, { uri });
  const isOverridden =
    target !== "project" && STRONGER_THAN_SETTINGS.includes(summary?.gpuOrigin ?? "");
  if (isOverridden || (target === Global && String(settings().get("gpus")) !== String(gpus))) {
    await server.pick({ gpus });
    const stronger = isOverridden ? summary?.gpuSource : "this workspace's settings";
    throw new Error(
      `That is saved, but the GPUs in ${stronger ?? ""} come first. Your pick holds until this window closes.`,
    );
  }
}
