// What the charts share: a frame, and a mark that the pointer or the arrow keys move along it.
import { html, svg } from "./dom";

/** Shapes are drawn on this square, which is stretched to the plot's size. */
export const SIDE = 1000;

export interface Stop {
  /** Its stretch of the width, from 0 to 1. */
  from: number;
  to: number;
  text: string;
}

export interface Plot {
  title: string;
  /** What the caption says while nothing is pointed at. */
  resting: string;
  /** From the top down, at even steps. */
  scale: string[];
  ticks: [share: number, text: string][];
  shapes: SVGElement[];
  dot: [x: number, y: number] | undefined;
  stops: Stop[];
  /** Where the keyboard starts. */
  first: number;
  /** Called with a stop's index on a click or on Enter. */
  open?: (index: number) => void;
}

export function plot({
  title,
  resting,
  scale,
  ticks,
  shapes,
  dot,
  stops,
  first,
  open,
}: Plot): HTMLElement {
  const readout = html("span", { class: "readout" }, resting);
  const mark = svg("rect", { class: "mark", height: SIDE, width: 0 });
  const box = `0 0 ${String(SIDE)} ${String(SIDE)}`;
  const drawing = svg(
    "svg",
    { viewBox: box, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...shapes,
    mark,
  );
  const range = { "aria-valuemin": 0, "aria-valuemax": stops.length - 1, "aria-valuenow": first };
  const area = html(
    "div",
    {
      class: open ? "area opens" : "area",
      role: "slider",
      tabindex: 0,
      "aria-label": title,
      ...range,
    },
    drawing,
  );
  if (dot) area.append(placed(html("span", { class: "dot" }), ...dot));
  let current = first;

  const point = (index: number) => {
    current = Math.min(Math.max(index, 0), stops.length - 1);
    const { from = 0, to = 0, text = "" } = stops[current] ?? {};
    mark.setAttribute("x", String(from * SIDE));
    mark.setAttribute("width", String(Math.max((to - from) * SIDE, SIDE / 250)));
    area.setAttribute("aria-valuenow", String(current));
    area.setAttribute("aria-valuetext", text);
    readout.textContent = text;
  };
  const rest = () => {
    mark.setAttribute("width", "0");
    readout.textContent = resting;
  };
  const pointWith = ({ clientX }: MouseEvent) => {
    const { left, width } = area.getBoundingClientRect();
    const found = stops.findIndex(({ to }) => (clientX - left) / width <= to);
    point(found < 0 ? stops.length : found);
  };
  area.onmousemove = pointWith;
  area.onclick = (event) => {
    pointWith(event);
    open?.(current);
  };
  area.onmouseleave = area.onblur = rest;
  area.onfocus = () => {
    point(current);
  };
  area.onkeydown = (event) => {
    const leap = Math.ceil(stops.length / 10);
    const steps: Record<string, number> = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageUp: -leap,
      PageDown: leap,
      Home: -stops.length,
      End: stops.length,
    };
    const step = steps[event.key];
    if (step !== undefined) point(current + step);
    else if (event.key === "Enter") open?.(current);
    else return;
    event.preventDefault();
  };

  const labels = ticks.map(([share, text]) => placed(html("span", {}, text), share));
  return html(
    "figure",
    {},
    html("figcaption", {}, html("span", { class: "name" }, title), readout),
    html(
      "div",
      { class: "scale", "aria-hidden": "true" },
      ...scale.map((each) => html("span", {}, each)),
    ),
    area,
    html("div", { class: "ticks", "aria-hidden": "true" }, ...labels),
  );
}

/** Through the style object, as the page's policy allows no `style` attribute. */
function placed(element: HTMLElement, x: number, y?: number): HTMLElement {
  element.style.left = `${String(x * 100)}%`;
  if (y !== undefined) element.style.bottom = `${String(y * 100)}%`;
  return element;
}

/** The outline of steps, each of which ends at a share of the width and has a share of the height. */
export function stairs(steps: [to: number, height: number][]): SVGElement[] {
  const y = (height: number) => String((1 - height) * SIDE);
  const line = `M0 ${y(steps[0]?.[1] ?? 0)}${steps.map(([to, height]) => `V${y(height)}H${String(to * SIDE)}`).join("")}`;
  return [
    svg("path", { class: "fill", d: `${line}V${y(0)}H0Z` }),
    svg("path", { class: "line", d: line }),
  ];
}
