// Builds elements. Text only ever becomes a text node, so none from a user's file can be markup.
import type { FromThePanel } from "./page";

declare function acquireVsCodeApi(): { postMessage(message: FromThePanel): void };

type Attributes = Record<string, string | number>;
type Child = Node | string;

const editor = acquireVsCodeApi();

export function send(message: FromThePanel): void {
  editor.postMessage(message);
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return filled(document.createElement(tag), attributes, children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): SVGElementTagNameMap[Tag] {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A button that looks like a link if its class is `link`. */
export function button(
  attributes: Attributes,
  message: FromThePanel,
  ...children: Child[]
): HTMLButtonElement {
  const made = html("button", attributes, ...children);
  made.onclick = (event) => {
    event.stopPropagation();
    send(message);
  };
  return made;
}

/** What stands between backticks is shown as code. */
export function withCode(text: string): Child[] {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? html("code", {}, part) : part));
}

function filled<Made extends Element>(made: Made, attributes: Attributes, children: Child[]): Made {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}
