// The charts of occupancy, and that of live registers along the kernel.
import { send, svg } from "./dom";
import type { Bar, Chart } from "./page";
import { plot, SIDE, stairs } from "./plot";

const REGISTERS_TO_A_TICK = 16;

export function occupancyChart(chart: Chart): HTMLElement {
  const { end, steps, band } = chart;
  const stops = steps.map(({ last, text }, at) => ({
    from: (steps[at - 1]?.last ?? 0) / end,
    to: last / end,
    text,
  }));
  const target = `M0 ${String((1 - chart.target) * SIDE)}H${String(SIDE)}`;
  const shapes = [
    ...stairs(steps.map(({ last, ratio }) => [last / end, ratio])),
    svg("path", { class: "target", d: target }),
  ];
  if (band) {
    const [x, width] = [(band[0] / end) * SIDE, ((band[1] - band[0]) / end) * SIDE];
    shapes.unshift(svg("rect", { class: "band", x, width, height: SIDE }));
  }
  return plot({
    title: chart.title,
    resting: chart.ownText,
    scale: ["100%", "50%", "0%"],
    ticks: chart.ticks.map(([value, text]) => [value / end, text]),
    shapes,
    dot: [chart.own / end, chart.ownRatio],
    stops,
    first: Math.max(
      steps.findIndex(({ last }) => last >= chart.own),
      0,
    ),
  });
}

export function profileChart(bars: Bar[]): HTMLElement {
  const most = Math.max(...bars.map(({ live }) => live), 1);
  const top = Math.ceil(most / REGISTERS_TO_A_TICK) * REGISTERS_TO_A_TICK;
  const peak = bars.findIndex(({ isPeak }) => isPeak);
  const stops = bars.map(({ label, text, code }, at) => ({
    from: at / bars.length,
    to: (at + 1) / bars.length,
    text: `${label}: ${[text, code].filter(Boolean).join(" · ")}`,
  }));
  const made = plot({
    title: "Live, by line",
    resting: "Click to go to a line",
    scale: [top, top / 2, 0].map(String),
    ticks: [
      [0, bars[0]?.label ?? ""],
      [1, bars.length > 1 ? (bars.at(-1)?.label ?? "") : ""],
    ],
    shapes: stairs(bars.map(({ live }, at) => [(at + 1) / bars.length, live / top])),
    dot: peak < 0 ? undefined : [(peak + 0.5) / bars.length, most / top],
    stops,
    first: Math.max(peak, 0),
    open: (at) => {
      const place = bars[at]?.place;
      if (place) send({ goTo: place });
    },
  });
  made.classList.add("profile");
  return made;
}
