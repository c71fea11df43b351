// The open prompts. Each is a tab with answer buttons, since a dialog cannot be withdrawn and
// a list that opened by itself would take what the user is typing for an answer.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import * as vscode from 'vscode';

import { summaryOf } from './calls';
import { Documents, uriOf } from './documents';
import { plainLine, withoutIcons } from './plain';
import type { Answer, Prompt } from './protocol';
import { icon, type Row } from './rows';

// So that a click that was meant for one prompt does not allow the next.
const pauseBetweenPrompts = 800;

const longestTabTitle = 60;

const endedRemark = 'This call has ended. An answer holds if it comes again within an hour.';

const labels: Record<string, string> = {
  deny: 'Deny',
  once: 'Allow once',
  session: 'Allow for session',
  always: 'Always allow',
  trust: 'Trust',
  accept: 'Accept',
};

interface OpenPrompt {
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

function titleOf(prompt: Prompt): string {
  const { identity, edit, subject } = prompt;
  if (edit) return `Edit ${subject}${identity.startsWith('mcp:') ? ` with ${identity}` : ''}?`;
  if (identity) return summaryOf(prompt);
  return (prompt.text.split('\n')[0] ?? '').replace('toolgate: ', '');
}

// The agent, and the project unless it can only be the open one.
function askerOf({ agent, project }: Prompt): string {
  const [first, ...others] = vscode.workspace.workspaceFolders ?? [];
  const isPlain = !others.length && `${first?.uri.fsPath}/`.startsWith(`${project}/`);
  const place = isPlain ? '' : path.basename(project);
  return [agent, place].filter(Boolean).join(' in ');
}

function tabTitleOf(prompt: Prompt): string {
  const asker = askerOf(prompt);
  const title = [...titleOf(prompt)];
  if (title.length > longestTabTitle) title.splice(longestTabTitle, Infinity, '…');
  const lead = `${prompt.hasEnded ? '(ended) ' : ''}${asker ? `${asker}: ` : ''}`;
  return plainLine(lead + title.join(''));
}

function headingOf({ agent, project, hasEnded }: Prompt): string {
  const heading = `${agent || 'An agent'}${project ? ` in ${project}` : ''}\n`;
  return hasEnded ? `${heading}${endedRemark}\n` : heading;
}

function rowOf({ prompt, folder }: OpenPrompt): Row {
  return {
    key: folder,
    label: titleOf(prompt),
    description: askerOf(prompt),
    tooltip: headingOf(prompt) + prompt.text,
    icon: icon(prompt.edit ? 'diff' : 'question', prompt.hasEnded ? undefined : 'charts.yellow'),
    menu: 'prompt',
    onClick: ['toolgate.showPrompt', { key: folder }],
  };
}

// A tab that opened in the active group would cover the file that is being typed in.
function columnAside(): vscode.ViewColumn {
  const { tabs } = vscode.window.tabGroups.activeTabGroup;
  return tabs.length ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
}

export class Prompts {
  readonly documents = new Documents('toolgate-prompt');
  readonly #prompts = new Set<OpenPrompt>();
  #pause: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: () => void) {}

  // Of those that a call waits for.
  count(): number {
    return this.#waiting().length;
  }

  rows(): Row[] {
    const rows = this.#waiting().map(rowOf);
    const children = [...this.#prompts].filter(({ prompt }) => prompt.hasEnded).map(rowOf);
    if (!children.length) return rows;
    const ended = { key: 'ended', label: 'No longer waiting', icon: icon('history'), children };
    return [...rows, { ...ended, description: 'an answer is for a retry', tooltip: endedRemark }];
  }

  ask(prompt: Prompt, withdrawn: vscode.CancellationToken): Promise<Answer | null> {
    return new Promise((resolve) => {
      if (withdrawn.isCancellationRequested) return resolve(null);
      const kind = prompt.choices.some(({ word }) => word === 'once') ? 'call' : 'question';
      const folder = `/${kind}/${randomUUID()}/`;
      const ended = new vscode.CancellationTokenSource();
      const open: OpenPrompt = { prompt, folder, tab: 'not yet', ended, resolve };
      this.#prompts.add(open);
      withdrawn.onCancellationRequested(() => this.#end(open, null));
      this.onChange();
      this.#showNext();
    });
  }

  withdrawAll(): void {
    for (const open of this.#prompts) this.#end(open, null);
  }

  async show(target: Target): Promise<void> {
    const open = this.#find(target);
    if (open) await this.#open(open, { preserveFocus: false });
  }

  async showDetails(target: Target): Promise<void> {
    const open = this.#find(target);
    if (open) await this.#open(open, { preserveFocus: false }, true);
  }

  decide(target: Target, decision: string): void {
    const open = target && this.#find(target);
    if (!open) return;
    if (decision === 'deny' || !this.#pause) return this.#end(open, { decision });
    const why = 'another prompt closed just before. Click again if you meant this one.';
    void vscode.window.showInformationMessage(`toolgate: nothing was allowed, since ${why}`);
  }

  // Offers every answer, with Deny first and selected. Closing the list leaves the prompt waiting.
  async choose(target: Target): Promise<void> {
    const open = this.#find(target);
    if (!open) return;
    if (!this.#isInFront(open)) await this.#open(open, { preserveFocus: true });
    const { prompt, ended } = open;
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
      if (note !== undefined) this.#end(open, { decision: 'deny', note });
    } else if (chosen) {
      this.#end(open, { decision: chosen.word });
    }
  }

  #find(target: Target): OpenPrompt | undefined {
    const at = (place = '') => [...this.#prompts].find(({ folder }) => place.startsWith(folder));
    const found = target
      ? at(target instanceof vscode.Uri ? target.path : target.key)
      : (at(uriOf(vscode.window.tabGroups.activeTabGroup.activeTab)?.path) ?? this.#waiting()[0]);
    if (!found) void vscode.window.showInformationMessage('toolgate: no such prompt is waiting.');
    return found;
  }

  #waiting(): OpenPrompt[] {
    return [...this.#prompts].filter(({ prompt }) => !prompt.hasEnded);
  }

  #isInFront({ folder }: OpenPrompt): boolean {
    return this.documents.tabs(folder).some((tab) => tab.isActive);
  }

  #showNext(): void {
    if (this.#pause || !vscode.workspace.getConfiguration('toolgate').get('openPrompts')) return;
    const all = this.#waiting();
    // A prompt never takes the place of one that the user is reading.
    if (all.some((each) => each.tab === 'opening' || this.#isInFront(each))) return;
    const next = all.find(({ tab }) => tab === 'not yet');
    if (next) void this.#open(next, { preserveFocus: true, viewColumn: columnAside() });
  }

  async #open(open: OpenPrompt, how: vscode.TextDocumentShowOptions, asText = false) {
    open.tab = 'opening';
    try {
      const viewColumn = this.documents.tabs(open.folder)[0]?.group.viewColumn;
      await this.#openTab(open, { viewColumn, ...how, preview: false }, asText);
    } finally {
      open.tab = 'opened';
    }
    if (!this.#prompts.has(open)) await this.documents.close(open.folder);
  }

  async #openTab(open: OpenPrompt, options: vscode.TextDocumentShowOptions, asText: boolean) {
    const { prompt, folder } = open;
    const title = tabTitleOf(prompt);
    if (prompt.edit && !asText) {
      const { before, after, caveat } = prompt.edit;
      // An empty left side would pass for a new file.
      const remark = caveat ? `[toolgate: ${caveat}]\n` : '';
      const left = await this.documents.open(`${folder}before`, remark + before);
      const right = await this.documents.open(`${folder}after`, after);
      await vscode.commands.executeCommand('vscode.diff', left, right, title, options);
    } else {
      const uri = await this.documents.open(`${folder}call`, headingOf(prompt) + prompt.wholeText);
      await vscode.commands.executeCommand('vscode.open', uri, options, title);
    }
  }

  #end(open: OpenPrompt, answer: Answer | null): void {
    if (!this.#prompts.delete(open)) return;
    open.resolve(answer);
    open.ended.cancel();
    // After an answer, the keys go back to the file.
    void this.documents.close(open.folder, answer === null);
    this.onChange();
    clearTimeout(this.#pause);
    this.#pause = setTimeout(() => {
      this.#pause = undefined;
      this.#showNext();
    }, pauseBetweenPrompts);
  }
}
