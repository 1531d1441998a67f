// Picks the GPUs for this window, ahead of every setting.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import * as protocol from "./protocol";
import type { Server } from "./server";

interface Row extends vscode.QuickPickItem {
  gpu?: string;
}

const SEVERAL: Row = { label: "$(checklist) Compare several GPUs…" };
const CLEAR: Row = { label: "$(discard) Clear the pick", description: "Follow the settings again" };

export async function pickGpu(server: Server, file: ActiveFile): Promise<void> {
  const gpus = await (await server.started()).sendRequest(protocol.gpus, { uri: file.uri });
  const rows = rowsOf(gpus, file.summary?.gpus ?? []);
  const options = {
    title: "Fit kernels to a GPU, until this window closes",
    placeHolder: "A name or an architecture, such as H100 or sm_86",
    matchOnDescription: true,
  };
  const choice = await vscode.window.showQuickPick(
    [...(server.picks.gpus ? [CLEAR] : []), SEVERAL, ...rows],
    options,
  );
  if (choice?.gpu !== undefined) {
    await server.pick({ gpus: [choice.gpu] });
  } else if (choice === CLEAR) {
    await server.pick({ gpus: undefined });
  } else if (choice !== undefined) {
    const chosen = await vscode.window.showQuickPick(rows, { ...options, canPickMany: true });
    if (chosen !== undefined) {
      const names = chosen.flatMap((each) => each.gpu ?? []);
      await server.pick({ gpus: names.length > 0 ? names : undefined });
    }
  }
}

function rowsOf(gpus: protocol.Gpu[], inUse: string[]): Row[] {
  const able = gpus.filter((each) => each.runsTheFile);
  const groups = {
    GPUs: able.filter((each) => each.isProduct),
    Architectures: able.filter((each) => !each.isProduct),
    "Cannot run this file's .target": gpus.filter((each) => !each.runsTheFile),
  };
  return Object.entries(groups).flatMap(([label, members]) => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...members.map(({ name, description }) => ({
      gpu: name,
      label: name,
      description: inUse.includes(name) ? `${description} · in use` : description,
      picked: inUse.includes(name),
    })),
  ]);
}
