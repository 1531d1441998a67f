// The kernel panel's page, as the server's `details/as_json.py` sends it, and the panel's messages.

export interface Place {
  uri: string;
  /** From 0. */
  line: number;
}

/** Which of a kernel's figures are meant. What is left out stands for the worst. */
export interface Choice {
  instance?: string | null | undefined;
  gpu?: string | null | undefined;
  launch?: number | null | undefined;
}

export interface Row {
  cells: string[];
  place: Place | null;
  choice: Choice | null;
  isMarked: boolean;
  /** The title of the bound that it can apply. */
  fix: string | null;
  /** These stand above and below the cells, across all of them. */
  title: string;
  note: string;
}

export interface Table {
  kind: "table";
  headings: string[];
  rows: Row[];
  /** A `<` or a `>` for each column. */
  alignments: string;
}

export interface Chart {
  title: string;
  end: number;
  /** Each level of occupancy, with the last value that has it. */
  steps: { last: number; ratio: number; text: string }[];
  ticks: [number, string][];
  own: number;
  ownRatio: number;
  ownText: string;
  /** The range of an estimate. */
  band: [number, number] | null;
  target: number;
}

export interface Bar {
  live: number;
  isPeak: boolean;
  label: string;
  text: string;
  code: string;
  place: Place | null;
}

export type Action = "peak" | "sweep" | "machineCode";

export type Block =
  | { kind: "text"; text: string; tone: string; place: Place | null }
  | Table
  | { kind: "figures"; items: [figure: string, name: string][] }
  | { kind: "charts"; charts: Chart[] }
  | { kind: "profile"; bars: Bar[] }
  | { kind: "buttons"; items: { title: string; action: Action }[] };

export interface Section {
  key: string;
  title: string;
  isPending: boolean;
  blocks: Block[];
}

export interface Page {
  title: string;
  kernel: string | null;
  sections: Section[];
}

export interface ToThePanel {
  page: Page;
  /** The key of a section to bring into view. */
  reveal?: string | undefined;
}

export type FromThePanel =
  { isReady: true } | { goTo: Place } | { choose: Choice } | { run: Action } | { apply: string };
