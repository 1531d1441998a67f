// Keeps the Python and C++ files that have no kernel from the server, until they get one.
import type * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";

import { kindOf } from "./languages";

export class Syncing {
  /** What would open each. */
  private readonly heldBack = new WeakMap<vscode.TextDocument, () => Promise<void>>();

  readonly hooks: Middleware = {
    didOpen: async (document, next) => {
      this.heldBack.delete(document);
      if (kindOf(document)) await next(document);
      else this.heldBack.set(document, () => next(document));
    },
    didChange: async (event, next) => {
      const open = this.heldBack.get(event.document);
      if (open === undefined) {
        await next(event);
      } else if (kindOf(event.document)) {
        this.heldBack.delete(event.document);
        await open();
      }
    },
    didSave: async (document, next) => {
      if (this.knows(document)) await next(document);
    },
    didClose: async (document, next) => {
      if (!this.heldBack.delete(document)) await next(document);
    },
  };

  knows(document: vscode.TextDocument): boolean {
    return !this.heldBack.has(document);
  }
}
