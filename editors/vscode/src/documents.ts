// Read-only documents that live in memory, in a language with no links and no other extension.
import * as vscode from 'vscode';

import { plainLines } from './plain';

export class Documents implements vscode.TextDocumentContentProvider {
  readonly #texts = new Map<string, string>();

  constructor(readonly scheme: string) {}

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.#texts.get(uri.path) ?? 'This is no longer waiting.';
  }

  async open(path: string, text: string): Promise<vscode.Uri> {
    this.#texts.set(path, plainLines(text));
    const uri = vscode.Uri.from({ scheme: this.scheme, path });
    const document = await vscode.workspace.openTextDocument(uri);
    await vscode.languages.setTextDocumentLanguage(document, 'toolgate-prompt');
    return uri;
  }

  // Closes and forgets those whose path starts with `folder`.
  async close(folder: string, preserveFocus = true): Promise<void> {
    for (const path of this.#texts.keys()) {
      if (path.startsWith(folder)) this.#texts.delete(path);
    }
    await vscode.window.tabGroups.close(this.tabs(folder), preserveFocus);
  }

  tabs(folder: string): vscode.Tab[] {
    return vscode.window.tabGroups.all
      .flatMap((group) => group.tabs)
      .filter((tab) => {
        const uri = uriOf(tab);
        return uri?.scheme === this.scheme && uri.path.startsWith(folder);
      });
  }
}

export function uriOf(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  if (tab?.input instanceof vscode.TabInputTextDiff) return tab.input.modified;
  return tab?.input instanceof vscode.TabInputText ? tab.input.uri : undefined;
}
