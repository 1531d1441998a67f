// Fits what the server sends to VS Code's theme and to the room in its hovers.
import * as vscode from "vscode";

const IMAGE = /(?<=\(data:image\/svg\+xml;base64,)[\w+/=]+/;
const TEXT_COLOURS = {
  [vscode.ColorThemeKind.Light]: "#3b3b3b",
  [vscode.ColorThemeKind.Dark]: "#cccccc",
  [vscode.ColorThemeKind.HighContrast]: "#ffffff",
  [vscode.ColorThemeKind.HighContrastLight]: "#000000",
};

/** An image cannot see the theme, so the server draws its text in a grey that suits any. */
export function useThemeColours(content: unknown): void {
  const colour = TEXT_COLOURS[vscode.window.activeColorTheme.kind];
  if (content instanceof vscode.MarkdownString) {
    content.value = content.value.replace(IMAGE, (encoded) => {
      const svg = Buffer.from(encoded, "base64").toString();
      return Buffer.from(svg.replace(/ color="#\w+"/, ` color="${colour}"`)).toString("base64");
    });
  }
}

/** A finding for each GPU would push the charts out of the hover. The panel has each one. */
export function oneForAllGpus(diagnostics: vscode.Diagnostic[]): vscode.Diagnostic[] {
  const groups = new Map<unknown, vscode.Diagnostic[]>();
  for (const each of diagnostics) {
    const isAlike = each.severity !== vscode.DiagnosticSeverity.Error && gpuOf(each) !== undefined;
    const key = isAlike ? JSON.stringify([each.range, each.severity, each.code]) : each;
    groups.set(key, [...(groups.get(key) ?? []), each]);
  }
  return [...groups.values()].flatMap((alike) => {
    const [gpu, ...others] = new Set(alike.map(gpuOf));
    const kept = alike.filter((each) => gpuOf(each) === gpu);
    if (kept[0] && others.length > 0) kept[0].message += ` Also on ${others.join(", ")}.`;
    return kept;
  });
}

function gpuOf(diagnostic: vscode.Diagnostic): string | undefined {
  return (diagnostic as { data?: { gpu?: string } }).data?.gpu;
}
