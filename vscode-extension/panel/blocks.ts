// Turns the blocks of a section into elements.
import { occupancyChart, profileChart } from "./charts";
import { button, html, send, withCode } from "./dom";
import type { Block, Row, Table } from "./page";

const LONGEST_UNWRAPPED = 14;
const MOST_UNSCROLLED = 6;
const TONES_TO_NAME: Record<string, string> = {
  error: "Error",
  warning: "Warning",
  information: "Note",
  hint: "Note",
};

export function elementOf(block: Block, section: string): HTMLElement {
  switch (block.kind) {
    case "text": {
      const paragraph = html("p", { class: block.tone }, ...withCode(block.text));
      const tone = TONES_TO_NAME[block.tone];
      if (tone) paragraph.prepend(html("span", { class: "unseen" }, `${tone}: `));
      if (block.place)
        paragraph.append(" ", button({ class: "link" }, { goTo: block.place }, "Go there"));
      return paragraph;
    }
    case "table":
      return tableOf(block, section);
    case "figures":
      return html(
        "div",
        { class: "figures" },
        ...block.items.map(([figure, name]) =>
          html("div", {}, html("b", {}, figure), " ", html("span", {}, name)),
        ),
      );
    case "charts":
      return html("div", { class: "charts" }, ...block.charts.map(occupancyChart));
    case "profile":
      return profileChart(block.bars);
    case "buttons":
      return html(
        "div",
        { class: "buttons" },
        ...block.items.map(({ title, action }) => button({}, { run: action }, title)),
      );
  }
}

function tableOf(table: Table, section: string): HTMLElement {
  const classes = table.headings.map((_, at) => classOf(table, at));
  const hasChoices = table.rows.some(({ choice }) => choice);
  const hasFixes = table.rows.some(({ fix }) => fix);
  const headings = table.headings.map((text, at) =>
    html("th", { class: classes[at] ?? "", scope: "col" }, text),
  );
  const head = html(
    "tr",
    {},
    ...(hasChoices ? [html("td")] : []),
    ...headings,
    ...(hasFixes ? [html("td")] : []),
  );
  const bodies = table.rows.map((row) => {
    const cells = row.cells.map((text, at) =>
      html(
        "td",
        { class: classes[at] ?? "" },
        ...(at === 0 && row.place
          ? [
              button(
                {
                  class: "link",
                  title: "Go to the line",
                  "aria-label": `Go to ${row.cells.join(" ")}`,
                },
                { goTo: row.place },
                text,
              ),
            ]
          : withCode(text)),
      ),
    );
    if (hasChoices) cells.unshift(html("td", { class: "choice" }, radioOf(row, section)));
    if (hasFixes)
      cells.push(html("td", { class: "number" }, ...(row.fix ? [applyButton(row, row.fix)] : [])));
    const body = html("tbody", { class: row.isMarked ? "marked" : "" }, html("tr", {}, ...cells));
    const across = (kind: string, text: string) =>
      html("tr", {}, html("td", { class: kind, colspan: cells.length }, ...withCode(text)));
    if (row.title) body.prepend(across("title", row.title));
    if (row.note) body.append(across("note", row.note));
    const { choice } = row;
    if (choice) {
      body.onclick = () => {
        send({ choose: choice });
      };
    }
    return body;
  });
  return html(
    "div",
    {
      class: ["rows", hasChoices && "choices", table.rows.length > MOST_UNSCROLLED && "many"]
        .filter(Boolean)
        .join(" "),
    },
    html("table", {}, html("thead", {}, head), ...bodies),
  );
}

/** A browser reports the arrow keys in a group of these as clicks, which reach the row. */
function radioOf(row: Row, section: string): HTMLElement {
  const radio = html("input", { type: "radio", name: section, "aria-label": row.cells.join(", ") });
  radio.checked = row.isMarked;
  return radio;
}

function applyButton(row: Row, title: string): HTMLElement {
  return button(
    { class: row.isMarked ? "primary" : "", title, "aria-label": title },
    { apply: title },
    "Apply",
  );
}

function classOf(table: Table, column: number): string {
  if (table.alignments[column] === ">") return "number";
  return table.rows.some(({ cells }) => (cells[column] ?? "").length > LONGEST_UNWRAPPED)
    ? "words long"
    : "words";
}
