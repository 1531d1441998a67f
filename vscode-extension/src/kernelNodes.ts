// The rows of the kernels view: files, templates and kernels, with their figures first.
import * as vscode from "vscode";

import type { KernelFile, KernelRow, Status, Template } from "./protocol";

export interface FileNode {
  file: KernelFile;
  /** Those that pass the filter. */
  templates: Template[];
}

export interface KernelNode {
  file: KernelFile;
  template: Template;
  /** With none it stands for the whole template. */
  index?: number;
}

export type Node = FileNode | KernelNode;

const [KEPT_START, LONGEST_SHARED_START, MOST_COMPARED] = [5, 80, 200];
const LOOKS: Record<Status, [icon: string, colour: string, meaning: string]> = {
  error: ["error", "problemsErrorIcon.foreground", "It has an error."],
  warning: ["warning", "problemsWarningIcon.foreground", "It has a warning, or it spills."],
  unsure: ["question", "descriptionForeground", ""],
  low: [
    "circle-large-outline",
    "descriptionForeground",
    "It is below the target, but seems built to be.",
  ],
  good: ["pass", "testing.iconPassed", "It meets the target."],
  stale: ["history", "descriptionForeground", "Stale: its source has changed since."],
  unknown: [
    "dash",
    "descriptionForeground",
    "It has no figures yet. Open its file, or compile it.",
  ],
};

/** Keeps the kernels whose name, file, GPU, remarks or status have each of the words. */
export function matching(file: KernelFile, words: string[]): Template[] {
  if (words.length === 0) return file.templates;
  return file.templates.flatMap(({ name, kernels }) => {
    const [first, ...rest] = kernels.filter(({ label, signature, gpu, remarks, status }) => {
      const text = [`${file.folder}/${file.name}`, name, label, signature, gpu, remarks, status]
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    });
    return first ? [{ name, kernels: [first, ...rest] }] : [];
  });
}

export function childrenOf(node: Node): Node[] {
  const { file } = node;
  return "templates" in node
    ? node.templates.map((template) => ({ file, template }))
    : node.template.kernels.map((_, index) => ({ ...node, index }));
}

export function rowOf({ template, index = 0 }: KernelNode): KernelRow {
  return template.kernels[index] ?? template.kernels[0];
}

export function itemOf(node: Node): vscode.TreeItem {
  return "templates" in node ? fileItem(node) : kernelItem(node);
}

export function gpusOf(templates: Template[]): string[] {
  return [
    ...new Set(templates.flatMap(({ kernels }) => kernels.flatMap(({ gpus }) => gpus))),
  ].filter(Boolean);
}

function fileItem({ file, templates }: FileNode): vscode.TreeItem {
  const { Expanded, None } = vscode.TreeItemCollapsibleState;
  const item = new vscode.TreeItem(file.name, templates.length > 0 ? Expanded : None);
  const about = dotted(gpusOf(templates).join(", "), file.origin);
  item.id = file.uri;
  item.description = file.trouble || dotted(about, file.folder);
  item.tooltip = [
    file.folder ? `${file.folder}/${file.name}` : file.name,
    file.trouble || about,
  ].join("\n");
  if (file.trouble) item.iconPath = iconOf("warning");
  item.contextValue = file.canCompile ? "compilable" : "file";
  return item;
}

function kernelItem(node: KernelNode): vscode.TreeItem {
  const { file, template, index } = node;
  const [row, count] = [rowOf(node), template.kernels.length];
  const isAGroup = index === undefined && count > 1;
  const name = isAGroup ? template.name : row.label;
  // An instance's row has no room to repeat its template's name.
  const shown =
    index === undefined ? withoutSharedStart(name, file) : name.replace(/^[^<,=]+(?=<)/, "");
  // A long name would push the figures out of sight.
  const figures = dotted(row.status === "stale" && "stale", row.share, row.registers);
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  const item = new vscode.TreeItem(dotted(figures, shown), isAGroup ? Collapsed : None);
  const outcome = dotted(row.blocks, row.gpu && `on ${row.gpu}`, row.remarks);
  // Only a group has to keep its state from one refresh to the next.
  if (isAGroup) item.id = [file.uri, template.name, row.line].join("\n");
  item.description = dotted(isAGroup && `worst of ${String(count)}`, outcome);
  item.tooltip = [
    row.signature || name,
    dotted(row.registers, row.share, outcome),
    LOOKS[row.status][2],
    row.doubt,
  ]
    .filter(Boolean)
    .join("\n");
  item.iconPath = iconOf(row.status);
  item.contextValue = "kernel";
  item.command = { title: "Go to Kernel", command: "ptxfit.revealKernel", arguments: [node] };
  return item;
}

/** The view shows about twenty letters of a name, so these should be the ones that differ. */
function withoutSharedStart(name: string, { templates }: KernelFile): string {
  const ends = [...name.slice(0, LONGEST_SHARED_START).matchAll(/_|::/g)].map(
    (each) => each.index + each[0].length,
  );
  const others = templates.slice(0, MOST_COMPARED).filter((each) => !name.startsWith(each.name));
  const end = ends
    .reverse()
    .find((at) => others.some((each) => each.name.startsWith(name.slice(0, at))));
  return end !== undefined && end > KEPT_START + 6
    ? `${name.slice(0, KEPT_START)}…${name.slice(end)}`
    : name;
}

function iconOf(status: Status): vscode.ThemeIcon {
  const [icon, colour] = LOOKS[status];
  return new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour));
}

function dotted(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join(" · ");
}
