// The requests that ptxfit's server adds to LSP. Its extension_requests.py answers them.
import { type Range, RequestType, type WorkspaceEdit } from "vscode-languageclient/node";

export interface KernelId {
  uri: string;
  kernel: string;
}

export interface Kernel {
  /** With `#2` and so on where the file repeats a name. */
  name: string;
  shortName: string;
  displayName: string;
  range: Range;
  nameRange: Range;
  figures: string;
  /** These are of its worst GPU, and missing where it has no occupancy. */
  ratio?: number;
  share?: string;
  meetsTarget?: boolean;
  limit?: string;
}

export interface FileSummary {
  gpus: string[];
  gpuSource: string;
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

export interface SweepTable {
  caption: string;
  headings: string[];
  rows: { cells: string[]; edit: WorkspaceEdit | null }[];
  failures: string[];
  /** What the rows cost other instances and GPUs, and which to take. */
  conclusions?: string[];
}

export interface Sweep {
  kernel: string;
  /** Of the text that the edits are for. */
  version: number;
  tables: SweepTable[];
}

export interface MachineCodeRequest extends KernelId {
  /** The kernel's worst, if it has no such GPU. */
  gpu?: string | undefined;
  /** Then a tool that has failed is not run again. */
  isRefresh?: boolean;
}

export interface MachineCode {
  /** Of the PTX that `lines` are in. */
  version: number;
  title: string;
  text: string;
  /** For each line of the text, its line of PTX from 1, or 0. */
  lines: number[];
}

export const kernels = new RequestType<{ uri: string }, FileSummary | null, void>("ptxfit/kernels");
export const gpus = new RequestType<{ uri: string }, Gpu[], void>("ptxfit/gpus");
export const pick = new RequestType<Picks, null, void>("ptxfit/pick");
export const blockSizes = new RequestType<KernelId, BlockSize[], void>("ptxfit/blockSizes");
export const recordBlockSize = new RequestType<KernelId & { threads: string }, WorkspaceEdit, void>(
  "ptxfit/recordBlockSize",
);
export const sweep = new RequestType<KernelId, Sweep, void>("ptxfit/sweep");
export const machineCode = new RequestType<MachineCodeRequest, MachineCode, void>(
  "ptxfit/machineCode",
);
