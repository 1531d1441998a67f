// Puts a kernel's hover above that of clangd or another extension, which would push it out of the box.
import * as vscode from "vscode";
import { HoverRequest, type LanguageClient } from "vscode-languageclient/node";

import { ALL_FILES, kindOf } from "./languages";
import { useThemeColours } from "./presentation";

/** Our other hovers, such as the peak's, keep their place after the language's own. */
export function isOfAKernel(hover: vscode.Hover): boolean {
  return hover.contents.some(
    (each) =>
      each instanceof vscode.MarkdownString && each.value.includes("](command:ptxfit.details?"),
  );
}

export class KernelHover implements vscode.HoverProvider, vscode.Disposable {
  private registration: vscode.Disposable | undefined;

  constructor(private readonly client: () => LanguageClient | undefined) {}

  /** VS Code shows the provider that was registered last first, so call this now and then. */
  comeFirst(): void {
    this.dispose();
    this.registration = vscode.languages.registerHoverProvider(ALL_FILES, this);
  }

  async provideHover(
    document: vscode.TextDocument,
    position: vscode.Position,
    token: vscode.CancellationToken,
  ): Promise<vscode.Hover | undefined> {
    const client = this.client();
    if (!client || (kindOf(document) ?? "ptx") === "ptx") return undefined;
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    // The client's own provider asks the same, and reports any failure.
    const answer = await client.sendRequest(HoverRequest.type, place, token).catch(() => null);
    const hover = client.protocol2CodeConverter.asHover(answer);
    hover?.contents.forEach(useThemeColours);
    return hover && isOfAKernel(hover) ? hover : undefined;
  }

  dispose(): void {
    this.registration?.dispose();
  }
}
