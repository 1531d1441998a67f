// An image cannot see the theme, so the server draws its text in a grey that suits any.
import * as vscode from "vscode";

const IMAGE = /(?<=\(data:image\/svg\+xml;base64,)[\w+/=]+/;
const TEXT_COLOURS = {
  [vscode.ColorThemeKind.Light]: "#3b3b3b",
  [vscode.ColorThemeKind.Dark]: "#cccccc",
  [vscode.ColorThemeKind.HighContrast]: "#ffffff",
  [vscode.ColorThemeKind.HighContrastLight]: "#000000",
};

export function inThemeColours(hover: vscode.Hover | null | undefined): typeof hover {
  const colour = TEXT_COLOURS[vscode.window.activeColorTheme.kind];
  for (const content of hover?.contents ?? []) {
    if (content instanceof vscode.MarkdownString) {
      content.value = content.value.replace(IMAGE, (encoded) => {
        const svg = Buffer.from(encoded, "base64").toString();
        return Buffer.from(svg.replace(/ color="#\w+"/, ` color="${colour}"`)).toString("base64");
      });
    }
  }
  return hover;
}
