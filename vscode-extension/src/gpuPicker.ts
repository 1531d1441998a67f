// Picks the GPUs for this window, ahead of every setting.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import { choose } from "./choose";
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
  const title = "Fit kernels to a GPU, until this window closes";
  const choice = await choose([...(server.picks.gpus ? [CLEAR] : []), SEVERAL, ...rows], {
    title,
    placeholder: "A name or an architecture, such as H100 or sm_86",
    matchOnDescription: true,
    active: rows.find((each) => each.picked),
    asTyped: (gpu): Row => ({ gpu, label: "Use the name as typed" }),
  });
  if (choice?.gpu !== undefined) {
    await server.pick({ gpus: [choice.gpu] });
  } else if (choice === CLEAR) {
    await server.pick({ gpus: undefined });
  } else if (choice !== undefined) {
    const chosen = await vscode.window.showQuickPick(rows, {
      title,
      matchOnDescription: true,
      canPickMany: true,
    });
    if (chosen !== undefined) {
      const names = chosen.flatMap((each) => each.gpu ?? []);
      await server.pick({ gpus: names.length > 0 ? names : undefined });
    }
  }
}

function rowsOf(gpus: protocol.Gpu[], inUse: string[]): Row[] {
  const others = gpus.filter((each) => !inUse.includes(each.name));
  const able = others.filter((each) => each.runsTheFile);
  const groups = {
    "In use": gpus.filter((each) => inUse.includes(each.name)),
    GPUs: able.filter((each) => each.isProduct),
    Architectures: able.filter((each) => !each.isProduct),
    "Cannot run this file's .target": others.filter((each) => !each.runsTheFile),
  };
  return Object.entries(groups).flatMap(([label, members]) => [
    { label, kind: vscode.QuickPickItemKind.Separator },
    ...members.map(({ name, description }) => ({
      gpu: name,
      label: name,
      description,
      picked: inUse.includes(name),
    })),
  ]);
}
