// The requests that ptxfit's server adds to LSP. Its routes.py says which feature answers each.
import {
  type Location,
  NotificationType,
  type Range,
  RequestType,
  type WorkspaceEdit,
} from "vscode-languageclient/node";

import type { Choice, Page } from "../panel/page";

export interface KernelId {
  uri: string;
  kernel: string;
}

export interface Kernel {
  /** With `#2` and so on where the file repeats a name. */
  name: string;
  shortName: string;
  range: Range;
  figures: string;
}

export interface FileSummary {
  gpus: string[];
  /** In words, and as the server's own name for it, such as "assumed" or "project". */
  gpuSource: string;
  gpuOrigin: string | null;
  /** What has become of the block size that was picked for all kernels. */
  threads: { text: string; why?: string } | null;
  registerSources: ("declared" | "estimated" | "ptxas")[];
  /** Or why a source file has no figures. */
  whyNotExact: string | null;
  isStale: boolean;
  /** What ptxas's figures rest on or lack, such as "flags guessed". */
  caveat: string | null;
  kernels: Kernel[];
}

export interface Gpu {
  name: string;
  description: string;
  isProduct: boolean;
  runsTheFile: boolean;
}

/** They beat every setting. One that is left out is cleared. */
export interface Picks {
  gpus?: string[];
  threads?: string;
}

export interface BlockSize {
  threads: number;
  figures: string;
  isCurrent?: boolean;
}

export interface DetailsRequest extends Choice {
  uri: string;
  /** The kernel at this line, from 0, comes before the one that is named. */
  line?: number | undefined;
  kernel?: string | undefined;
  /** Whether to wait for the sections that would else be pending. */
  waits?: boolean;
}

export type Status = "error" | "warning" | "unsure" | "low" | "good" | "stale" | "unknown";

/** A kernel, an instance or a variant. A figure that it lacks is empty. */
export interface KernelRow {
  name: string;
  label: string;
  signature: string;
  line: number;
  column: number;
  status: Status;
  registers: string;
  blocks: string;
  share: string;
  gpu: string;
  /** All that it has figures for. `gpu` is the worst. */
  gpus: string[];
  remarks: string;
  doubt: string;
}

export interface Template {
  name: string;
  /** The worst first, as in each list here. */
  kernels: [KernelRow, ...KernelRow[]];
}

export interface KernelFile {
  revision: number;
  uri: string;
  name: string;
  folder: string;
  origin: string;
  trouble: string;
  canCompile: boolean;
  templates: Template[];
}

export interface Workspace {
  isReading: boolean;
  /** How many files a compile would give fresh and exact figures. */
  toCompile: number;
  /** A file whose revision was given as known is only that number. */
  files: (KernelFile | number)[];
}

export interface MachineCodeRequest extends KernelId, Choice {
  /** Then a tool that has failed is not run again. */
  isRefresh?: boolean;
}

export interface MachineCode {
  /** Of the text that `lines` are in. */
  version: number;
  title: string;
  text: string;
  /** For each line of the text, its line in the user's file from 1, or 0. */
  lines: number[];
}

export const kernels = new RequestType<{ uri: string }, FileSummary | null, void>("ptxfit/kernels");
export const gpus = new RequestType<{ uri: string }, Gpu[], void>("ptxfit/gpus");
export const pick = new RequestType<Picks, null, void>("ptxfit/pick");
export const blockSizes = new RequestType<KernelId, BlockSize[], void>("ptxfit/blockSizes");
export const recordBlockSize = new RequestType<KernelId & { threads: string }, WorkspaceEdit, void>(
  "ptxfit/recordBlockSize",
);
export const nativeGpus = new RequestType<object, string[], void>("ptxfit/nativeGpus");
export const saveGpus = new RequestType<{ uri: string; gpus: string[] }, string, void>(
  "ptxfit/saveGpus",
);
export const details = new RequestType<DetailsRequest, Page | null, void>("ptxfit/details");
export const peak = new RequestType<KernelId & Choice, Location, void>("ptxfit/peak");
export const sweep = new RequestType<KernelId, null, void>("ptxfit/sweep");
export const boundEdit = new RequestType<KernelId & { title: string }, WorkspaceEdit, void>(
  "ptxfit/boundEdit",
);
export const workspace = new RequestType<{ known: number[]; listsAnew: boolean }, Workspace, void>(
  "ptxfit/workspace",
);
export const workspaceChanged = new NotificationType<object>("ptxfit/workspaceChanged");
export const compile = new RequestType<{ uri?: string | undefined }, null, void>("ptxfit/compile");
export const machineCode = new RequestType<MachineCodeRequest, MachineCode, void>(
  "ptxfit/machineCode",
);
