// Picks the GPUs: for this window, or for good.
import * as vscode from "vscode";

import type { ActiveFile } from "./activeFile";
import { choose } from "./choose";
import { useAndOfferToSave } from "./gpuSaving";
import * as protocol from "./protocol";
import type { Server } from "./server";

interface Row extends vscode.QuickPickItem {
  gpu?: string;
}

const SEVERAL: Row = { label: "$(checklist) Compare several GPUs…" };
const CLEAR: Row = { label: "$(discard) Clear the pick", description: "Follow the settings again" };

export async function pickGpu(server: Server, file: ActiveFile): Promise<void> {
  const gpus = await (await server.started()).sendRequest(protocol.gpus, { uri: file.uri });
  const inUse = file.summary?.gpus ?? [];
  const rows = rowsOf(gpus, inUse, await server.nativeGpus());
  const choice = await choose([...(server.picks.gpus ? [CLEAR] : []), SEVERAL, ...rows], {
    title: "Which GPU should the figures be for?",
    placeholder: "A name or an architecture, such as H100 or sm_86",
    matchOnDescription: true,
    active: rows.find((each) => each.gpu !== undefined),
    asTyped: (gpu): Row => ({ gpu, label: "Use the name as typed" }),
  });
  if (choice?.gpu !== undefined) {
    await useAndOfferToSave(server, file, [choice.gpu]);
  } else if (choice === CLEAR) {
    await server.pick({ gpus: undefined });
  } else if (choice !== undefined) {
    // None starts ticked, as a search would hide that tick and keep it.
    const chosen = await vscode.window.showQuickPick(rows, {
      title: "Which GPUs should be compared?",
      placeHolder: "Tick each of them, then press OK",
      matchOnDescription: true,
      canPickMany: true,
    });
    const names = chosen?.flatMap((each) => each.gpu ?? []) ?? [];
    if (names.length > 0) await useAndOfferToSave(server, file, names);
  }
}

function rowsOf(gpus: protocol.Gpu[], inUse: string[], native: string[]): Row[] {
  const named = (name: string) =>
    gpus.find((each) => each.name === name) ?? { name, description: "" };
  const others = gpus.filter(({ name }) => !inUse.includes(name) && !native.includes(name));
  const able = others.filter((each) => each.runsTheFile);
  const groups = {
    "This machine": native.map(named),
    "In use": inUse.filter((name) => !native.includes(name)).map(named),
    GPUs: able.filter((each) => each.isProduct),
    Architectures: able.filter((each) => !each.isProduct),
    "Cannot run this file's .target": others.filter((each) => !each.runsTheFile),
  };
  return Object.entries(groups).flatMap(([label, members]) => [
    ...(members.length > 0 ? [{ label, kind: vscode.QuickPickItemKind.Separator }] : []),
    ...members.map(({ name, description }) => ({ gpu: name, label: name, description })),
  ]);
}
