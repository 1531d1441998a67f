// Which documents the server has anything to say about.
import type * as vscode from "vscode";

import { hasCudaKernel, hasTritonKernel } from "./pythonKernels";

export type Kind = "ptx" | "cuda" | "triton";

const ON_DISK_OR_NEW = ["file", "untitled"];
const HEADERS = ["h", "hh", "hpp", "hxx", "inc", "inl", "tpp"];

export const PTX_FILES = [{ language: "ptx" }];
export const ALL_FILES = [
  ...PTX_FILES,
  ...ON_DISK_OR_NEW.flatMap((scheme) =>
    ["cuda-cpp", "cuda", "python"].map((language) => ({ language, scheme })),
  ),
  ...["c", "cpp"].map((language) => ({
    language,
    scheme: "file",
    pattern: `**/*.{cu,cuh,${HEADERS.join()}}`,
  })),
];

/** Undefined for any other, such as Python with no kernel. Python with CUDA C++ in it is "cuda". */
export function kindOf(document: vscode.TextDocument): Kind | undefined {
  const { languageId: language, uri } = document;
  if (language === "ptx") return "ptx";
  if (!ON_DISK_OR_NEW.includes(uri.scheme)) return undefined;
  if (language === "python") {
    const text = document.getText();
    return hasCudaKernel(text) ? "cuda" : hasTritonKernel(text) ? "triton" : undefined;
  }
  if (language === "cuda-cpp" || language === "cuda") return "cuda";
  if (language !== "c" && language !== "cpp") return undefined;
  const ending = uri.path.split(".").at(-1) ?? "";
  const hasKernels = HEADERS.includes(ending) && document.getText().includes("__global__");
  return hasKernels || ending === "cu" || ending === "cuh" ? "cuda" : undefined;
}
