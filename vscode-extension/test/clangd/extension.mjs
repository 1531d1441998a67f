// Starts the real clangd for C++ files, with all of its features, as its own extension does.
import { LanguageClient } from "vscode-languageclient/node";

export function activate() {
  const options = { documentSelector: [{ scheme: "file", language: "cpp" }] };
  return new LanguageClient("clangd", { command: process.env.CLANGD }, options).start();
}
