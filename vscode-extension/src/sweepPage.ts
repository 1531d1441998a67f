// The sweep's tables as a page, in the theme's colours.
import { randomUUID } from "node:crypto";

import type { Sweep, SweepTable } from "./protocol";

// Of the server's table: bound, occupancy, blocks, registers, spill stores and loads.
const COLUMNS = [0, 5, 4, 1, 2, 3];
const STYLE = `
  body { padding: 0 8px; }
  h2 { margin: 16px 0 4px; font-size: 1.3em; font-weight: 600; overflow-wrap: anywhere; }
  p { margin: 8px 0 16px; color: var(--vscode-descriptionForeground); }
  p[role="alert"] { color: var(--vscode-editorWarning-foreground); }
  p.conclusion { margin-bottom: 8px; color: var(--vscode-foreground); overflow-wrap: anywhere; }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
  thead, tbody { border-bottom: 1px solid var(--vscode-panel-border); }
  th, td { padding: 5px 4px; text-align: right; }
  thead th { font-size: 0.85em; font-weight: normal; vertical-align: bottom; }
  td { padding-bottom: 0; white-space: nowrap; }
  tr > :nth-child(2) { text-align: left; white-space: normal; }
  tbody th { padding-left: 0; font-weight: normal; }
  .cuda { padding: 0 4px 5px; text-align: left; font-size: 0.85em;
    color: var(--vscode-descriptionForeground); }
  button { padding: 3px 7px; border: 1px solid var(--vscode-button-border, transparent);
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

/** Half a window may cut off the last columns, so the outcome comes first. */
function tableOf(table: SweepTable, index: number): string {
  const cellsOf = (tag: string, texts: string[]) =>
    COLUMNS.map((column) => `<${tag}>${escaped(texts[column] ?? "")}</${tag}>`).join("");
  const rows = table.rows.map(({ cells, edit }, row) => {
    const place = `data-table="${String(index)}" data-row="${String(row)}"`;
    const button = `<button ${place} aria-label="Apply ${escaped(cells[0] ?? "")}">Apply</button>`;
    const cuda = `<tr><td colspan="${String(COLUMNS.length)}" class="cuda">${escaped(cells[COLUMNS.length] ?? "")}</td></tr>`;
    const first = `<tr><th rowspan="2">${edit ? button : ""}</th>${cellsOf("td", cells)}</tr>`;
    return `<tbody>${first}${cuda}</tbody>`;
  });
  const headings = table.headings.map((each) =>
    each.replace("/", " / ").replace("Registers", "Regs"),
  );
  return `<p>${escaped(table.caption)}</p>
    <table><thead><tr><td></td>${cellsOf("th", headings)}</tr></thead>${rows.join("")}</table>
    ${(table.conclusions ?? []).map((each) => `<p class="conclusion">${escaped(each)}</p>`).join("")}
    ${table.failures.map((each) => `<p role="alert">${escaped(each)}</p>`).join("")}`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (char) => `&#${String(char.charCodeAt(0))};`);
}
