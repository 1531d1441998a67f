// The kernel panel's own script. It redraws only the sections that have changed.
import { elementOf } from "./blocks";
import { html, send } from "./dom";
import type { Page, Section, ToThePanel } from "./page";

const FOCUSABLE = "button, input, [tabindex]";

const [title, links, main] = [html("h1"), html("nav", { "aria-label": "Sections" }), html("main")];
const header = html("header", {}, title, links);
const drawn = new Map<string, { element: HTMLElement; from: string }>();
let shownKernel: string | null = null;

document.body.append(header, main);
window.addEventListener("message", ({ data }: MessageEvent<ToThePanel>) => {
  draw(data.page);
  if (data.reveal) reveal(data.reveal);
});
send({ isReady: true });

function draw(page: Page): void {
  const isAnother = page.kernel !== shownKernel;
  shownKernel = page.kernel;
  // A long name breaks before its arguments, and not within a word.
  title.replaceChildren(...page.title.split(/(?=<)/).flatMap((part) => [html("wbr"), part]));
  if (isAnother) window.scrollTo(0, 0);
  const keys = page.sections.map(({ key }) => key);
  for (const [key, { element }] of drawn) {
    if (!keys.includes(key)) {
      element.remove();
      drawn.delete(key);
    }
  }
  page.sections.forEach((section, at) => {
    const element = sectionOf(section, isAnother);
    if (main.children[at] !== element) main.insertBefore(element, main.children[at] ?? null);
  });
  drawLinks(page.sections.filter((each) => each.title));
}

function sectionOf(section: Section, isOfAnotherKernel: boolean): HTMLElement {
  const before = drawn.get(section.key);
  const element =
    before?.element ??
    html("section", { id: section.key, tabindex: -1, "aria-label": section.title || "Summary" });
  element.setAttribute("aria-busy", String(section.isPending));
  const from = JSON.stringify(section);
  // While it waits, the last content stays, dimmed and out of reach, so that the page does not jump.
  element.inert = section.isPending;
  if (before && (before.from === from || (section.isPending && !isOfAnotherKernel))) return element;

  const focused = [...element.querySelectorAll(FOCUSABLE)].indexOf(
    document.activeElement ?? element,
  );
  const scrolled = element.querySelector(".rows")?.scrollTop ?? 0;
  element.replaceChildren(
    ...(section.title ? [html("h2", {}, section.title)] : []),
    ...(section.isPending ? [html("p", { class: "quiet" }, "Working this out…")] : []),
    ...section.blocks.map((each) => elementOf(each, section.key)),
  );
  if (!isOfAnotherKernel) element.querySelector(".rows")?.scrollTo(0, scrolled);
  if (document.hasFocus())
    element.querySelectorAll<HTMLElement>(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  drawn.set(section.key, { element, from });
  return element;
}

function drawLinks(sections: Section[]): void {
  if (links.textContent === sections.map((each) => each.title).join("")) return;
  links.replaceChildren(
    ...sections.map(({ key, title: text }) => {
      const link = html("button", { class: "link" }, text);
      link.onclick = () => {
        reveal(key);
        drawn.get(key)?.element.focus({ preventScroll: true });
      };
      return link;
    }),
  );
}

function reveal(key: string): void {
  const top = drawn.get(key)?.element.offsetTop ?? 0;
  window.scrollTo(0, top - header.offsetHeight);
}
