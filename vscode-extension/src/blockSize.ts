// Sets the block size: for one kernel in a comment, or for all until the window closes.
import * as vscode from "vscode";

import { choose } from "./choose";
import * as protocol from "./protocol";
import type { Server } from "./server";

interface Row extends vscode.QuickPickItem {
  threads?: string;
  isARefusal?: boolean;
}

const CLEAR: Row = { label: "$(discard) Clear the size for all kernels" };
const MOST_THREADS = 1024;
const SIZE = /^\s*0*[1-9]\d*(\s*x\s*0*[1-9]\d*){0,2}\s*$/i;

export async function setBlockSize(
  server: Server,
  { uri, kernel }: protocol.KernelId,
): Promise<void> {
  const id = { uri, kernel };
  const client = await server.started();
  const rows = (await client.sendRequest(protocol.blockSizes, id)).map((each) => ({
    threads: String(each.threads),
    picked: each.isCurrent,
    label: `${String(each.threads)} threads`,
    description: each.isCurrent ? `${each.figures} · in use` : each.figures,
  }));
  const choice = await choose<Row>([...(server.picks.threads ? [CLEAR] : []), ...rows], {
    title: "Threads per block",
    placeholder: "Choose a size, or type one such as 160 or 16x16",
    active: rows.find((each) => each.picked),
    asTyped,
  });
  if (choice === CLEAR) {
    await server.pick({ threads: undefined });
    return;
  }
  const threads = choice?.threads;
  if (threads === undefined) return;
  const here = { label: "This kernel", description: `Writes // ptxfit: threads=${threads}` };
  const everywhere = {
    label: "All kernels",
    description: "Until this window closes. A kernel's own bound, launch or comment comes first.",
  };
  const scope = await vscode.window.showQuickPick([here, everywhere], {
    title: `Use ${threads} threads for`,
  });
  if (scope === here) {
    const edit = await client.sendRequest(protocol.recordBlockSize, { ...id, threads });
    await vscode.workspace.applyEdit(await client.protocol2CodeConverter.asWorkspaceEdit(edit));
  } else if (scope === everywhere) {
    await server.pick({ threads });
  }
}

function asTyped(text: string): Row {
  const refusal = (why: string) => ({ label: `$(error) ${why}`, isARefusal: true });
  if (!SIZE.test(text)) return refusal("Type a size such as 160 or 16x16");
  const threads = text.split(/x/i).reduce((product, axis) => product * Number(axis), 1);
  if (threads > MOST_THREADS)
    return refusal(`No GPU can launch more than ${String(MOST_THREADS)} threads in a block`);
  return { threads: text.replace(/\s/g, ""), label: "Use the size as typed" };
}
