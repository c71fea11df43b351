// The prompts that wait. Each is a tab with answer buttons, since a dialog cannot be withdrawn and
// a list that opened by itself would take what the user is typing for an answer.
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

import { Documents, uriOf } from './documents';
import { fromProject, plainLine, withoutIcons } from './plain';
import type { Answer, Prompt } from './protocol';
import { icon, type Row } from './rows';

// So that a click that was meant for one prompt does not allow the next.
const pauseBetweenPrompts = 800;

const labels: Record<string, string> = {
  deny: 'Deny',
  once: 'Allow once',
  session: 'Allow for session',
  always: 'Always allow',
  trust: 'Trust',
  accept: 'Accept',
};

interface Waiting {
  prompt: Prompt;
  folder: string; // Of its documents. Never reused, so a stale tab cannot answer another prompt.
  tab: 'not yet' | 'opening' | 'opened';
  ended: vscode.CancellationTokenSource;
  resolve: (answer: Answer | null) => void;
}

// A document of the prompt, its row, or nothing for the one in front.
export type Target = vscode.Uri | Row | undefined;

function labelOf(word: string): string {
  const [lifetime = '', ...scope] = word.split('-');
  const label = labels[lifetime] ?? lifetime;
  return scope.length ? `${label} (${scope.join('-')})` : label;
}

function titleOf({ identity, edit, project }: Prompt): string {
  if (edit) {
    const tool = identity.startsWith('builtin:') ? '' : ` with ${identity}`;
    return `Edit ${fromProject(edit.path, project)}${tool}?`;
  }
  return identity ? `Allow ${identity}?` : 'Accept this change?';
}

export class Prompts {
  readonly documents = new Documents('toolgate-prompt');
  readonly #waiting = new Set<Waiting>();
  #pause: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: () => void) {}

  rows(): Row[] {
    return [...this.#waiting].map(({ prompt, folder }) => ({
      key: folder,
      label: titleOf(prompt),
      description: prompt.agent,
      tooltip: prompt.text,
      icon: icon(prompt.edit ? 'diff' : 'question', 'charts.yellow'),
      onClick: ['toolgate.showPrompt', { key: folder }],
    }));
  }

  ask(prompt: Prompt, withdrawn: vscode.CancellationToken): Promise<Answer | null> {
    return new Promise((resolve) => {
      if (withdrawn.isCancellationRequested) return resolve(null);
      const kind = prompt.choices.some(({ word }) => word === 'once') ? 'call' : 'question';
      const folder = `/${kind}/${randomUUID()}/`;
      const ended = new vscode.CancellationTokenSource();
      const waiting: Waiting = { prompt, folder, tab: 'not yet', ended, resolve };
      this.#waiting.add(waiting);
      withdrawn.onCancellationRequested(() => this.#end(waiting, null));
      this.onChange();
      this.#showNext();
    });
  }

  withdrawAll(): void {
    for (const waiting of this.#waiting) this.#end(waiting, null);
  }

  async show(target: Target): Promise<void> {
    const waiting = this.#find(target);
    if (waiting) await this.#open(waiting, { preserveFocus: false });
  }

  async showDetails(target: Target): Promise<void> {
    const waiting = this.#find(target);
    if (waiting) await this.#open(waiting, { preserveFocus: false }, true);
  }

  decide(target: Target, decision: string): void {
    const waiting = target && this.#find(target);
    if (waiting && (decision === 'deny' || !this.#pause)) this.#end(waiting, { decision });
  }

  // Offers every answer, with Deny first and selected. Closing the list leaves the prompt waiting.
  async choose(target: Target): Promise<void> {
    const waiting = this.#find(target);
    if (!waiting) return;
    if (!this.#isInFront(waiting)) await this.#open(waiting, { preserveFocus: true });
    const { prompt, ended } = waiting;
    const items = prompt.choices.map(({ word, description }) => ({
      word,
      label: withoutIcons(labelOf(word)),
      description: withoutIcons(description),
    }));
    const withNote = { word: 'deny', label: 'Deny with a note…', description: 'for the model' };
    if (prompt.identity) items.splice(1, 0, withNote);
    const options = { placeHolder: plainLine(titleOf(prompt)) };
    const chosen = await vscode.window.showQuickPick(items, options, ended.token);
    if (chosen === withNote) {
      const question = { prompt: 'What should the model do instead?', ignoreFocusOut: true };
      const note = await vscode.window.showInputBox(question, ended.token);
      if (note !== undefined) this.#end(waiting, { decision: 'deny', note });
    } else if (chosen) {
      this.#end(waiting, { decision: chosen.word });
    }
  }

  #find(target: Target): Waiting | undefined {
    const all = [...this.#waiting];
    const at = (path = '') => all.find(({ folder }) => path.startsWith(folder));
    if (target) return at(target instanceof vscode.Uri ? target.path : target.key);
    return at(uriOf(vscode.window.tabGroups.activeTabGroup.activeTab)?.path) ?? all[0];
  }

  #isInFront({ folder }: Waiting): boolean {
    return this.documents.tabs(folder).some((tab) => tab.isActive);
  }

  #showNext(): void {
    if (this.#pause || !vscode.workspace.getConfiguration('toolgate').get('openPrompts')) return;
    const all = [...this.#waiting];
    // A prompt never takes the place of one that the user is reading.
    if (all.some((each) => each.tab === 'opening' || this.#isInFront(each))) return;
    const next = all.find(({ tab }) => tab === 'not yet');
    if (next) void this.#open(next, { preserveFocus: true });
  }

  async #open(waiting: Waiting, how: vscode.TextDocumentShowOptions, asText = false) {
    waiting.tab = 'opening';
    try {
      await this.#openTab(waiting, { ...how, preview: false }, asText);
    } finally {
      waiting.tab = 'opened';
    }
    if (!this.#waiting.has(waiting)) await this.documents.close(waiting.folder);
  }

  async #openTab(waiting: Waiting, options: vscode.TextDocumentShowOptions, asText: boolean) {
    const { prompt, folder } = waiting;
    const title = plainLine(`${prompt.agent ? `${prompt.agent}: ` : ''}${titleOf(prompt)}`);
    if (prompt.edit && !asText) {
      const { before, after, caveat } = prompt.edit;
      // An empty left side would pass for a new file.
      const remark = caveat ? `[toolgate: ${caveat}]\n` : '';
      const left = await this.documents.open(`${folder}before`, remark + before);
      const right = await this.documents.open(`${folder}after`, after);
      await vscode.commands.executeCommand('vscode.diff', left, right, title, options);
    } else {
      const path = folder + title.replaceAll('/', '%2F');
      const uri = await this.documents.open(path, prompt.wholeText);
      await vscode.window.showTextDocument(uri, options);
    }
  }

  #end(waiting: Waiting, answer: Answer | null): void {
    if (!this.#waiting.delete(waiting)) return;
    waiting.resolve(answer);
    waiting.ended.cancel();
    void this.documents.close(waiting.folder);
    this.onChange();
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => {
      this.#pause = undefined;
      this.#showNext();
    }, pauseBetweenPrompts);
  }
}
