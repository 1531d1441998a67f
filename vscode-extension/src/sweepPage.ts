// The sweep's tables as a page, in the theme's colours.
import { randomUUID } from "node:crypto";

import type { Sweep, SweepTable } from "./protocol";

const STYLE = `
  body { padding: 0 12px; }
  h2 { margin: 16px 0 4px; font-size: 1.3em; font-weight: 600; overflow-wrap: anywhere; }
  p { margin: 8px 0 16px; color: var(--vscode-descriptionForeground); }
  p[role="alert"] { color: var(--vscode-editorWarning-foreground); }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
  th, td { padding: 5px; border-bottom: 1px solid var(--vscode-panel-border); text-align: left; }
  th { font-size: 0.9em; font-weight: 600; vertical-align: bottom; }
  td { white-space: nowrap; }
  tr > :first-child { padding-left: 0; }
  .number { text-align: right; }
  .cuda { display: block; font-size: 0.9em; color: var(--vscode-descriptionForeground); }
  button { padding: 3px 10px; border: 1px solid var(--vscode-button-border, transparent);
    border-radius: 3px; font: inherit; cursor: pointer;
    color: var(--vscode-button-foreground); background: var(--vscode-button-background); }
  button:hover { background: var(--vscode-button-hoverBackground); }
`;
const SCRIPT = `
  const editor = acquireVsCodeApi();
  for (const button of document.querySelectorAll("button")) {
    const { table, row } = button.dataset;
    button.onclick = () => editor.postMessage({ table: Number(table), row: Number(row) });
  }
`;

export function sweepPage(sweep: Sweep, notice?: string): string {
  const nonce = randomUUID();
  const policy = `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <style nonce="${nonce}">${STYLE}</style>
</head>
<body>
  <h2>Launch bounds of ${escaped(sweep.kernel)}</h2>
  ${notice === undefined ? "" : `<p role="alert">${escaped(notice)}</p>`}
  ${sweep.tables.map(tableOf).join("")}
  <p>ptxas built each row. Spills go to local memory, and can cost more than a block gains.</p>
  <script nonce="${nonce}">${SCRIPT}</script>
</body>
</html>`;
}

/** The last column, the bound in CUDA, goes under the first so that the table fits half a window. */
function tableOf(table: SweepTable, index: number): string {
  const cellsOf = (tag: string, texts: string[], below = "") =>
    texts
      .slice(0, -1)
      .map((text, column) => {
        const side = table.alignments[column] === ">" ? ' class="number"' : "";
        return `<${tag}${side}>${escaped(text)}${column === 0 ? below : ""}</${tag}>`;
      })
      .join("");
  const rows = table.rows.map(({ cells, edit }, row) => {
    const cuda = `<span class="cuda">${escaped(cells.at(-1) ?? "")}</span>`;
    const place = `data-table="${String(index)}" data-row="${String(row)}"`;
    const button = `<button ${place} aria-label="Apply ${escaped(cells[0] ?? "")}">Apply</button>`;
    return `<tr><td>${edit ? button : ""}</td>${cellsOf("td", cells, cuda)}</tr>`;
  });
  return `<p>${escaped(table.caption)}</p>
    <table><tr><th></th>${cellsOf("th", table.headings)}</tr>${rows.join("")}</table>
    ${table.failures.map((each) => `<p role="alert">${escaped(each)}</p>`).join("")}`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${String(char.charCodeAt(0))};`);
}
