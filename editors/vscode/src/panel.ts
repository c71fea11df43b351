// Keeps the views and the status item up to date, and carries out their controls.
import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';

import { plainLine, plainLines, withoutIcons, withoutLinks } from './plain';
import type { Call, State, Verdict } from './protocol';
import { type Row, RowView } from './rows';
import { callRows, grantRows, sandboxRows, statusText, toolRows, verdictIcons } from './views';

const knownAgents = ['claude', 'codex', 'gemini', 'opencode'];

// Nothing announces a record that a running gate appends, so the visible view asks.
const callsInterval = 2000;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);

export class Panel implements vscode.Disposable {
  client: LanguageClient | undefined;
  readonly #views = {
    prompts: new RowView('prompts'),
    tools: new RowView('tools'),
    sandbox: new RowView('sandbox'),
    grants: new RowView('grants'),
    calls: new RowView('calls'),
  };
  readonly #status = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  readonly #timer = setInterval(() => void this.#refreshCalls(), callsInterval);
  #state: State = { project: '', notices: [], grants: [] };
  #agent = ''; // Whose verdicts are shown and set. Empty for the project's.
  #waiting = 0;

  constructor() {
    this.#status.name = 'toolgate';
    this.#views.calls.view.onDidChangeVisibility(() => this.#refreshCalls());
  }

  dispose(): void {
    clearInterval(this.#timer);
    this.#status.dispose();
    for (const view of Object.values(this.#views)) view.dispose();
  }

  async refresh(): Promise<void> {
    try {
      this.#show(await this.#request<State>('state'));
    } catch (error) {
      this.showTrouble(messageOf(error));
    }
  }

  showTrouble(message: string): void {
    this.#show({ project: this.#state.project, notices: [message], grants: [] });
  }

  showPrompts(rows: Row[]): void {
    const { prompts } = this.#views;
    this.#waiting = rows.length;
    prompts.show(rows);
    prompts.view.badge = { value: rows.length, tooltip: `${rows.length} waiting` };
    this.#showStatus();
  }

  async chooseAgent(): Promise<void> {
    const agents = [...new Set([...(this.#state.agents ?? []), ...knownAgents])];
    const items = [
      { agent: '', label: 'The project', description: 'every agent' },
      ...agents.map((agent) => ({ agent, label: withoutIcons(agent) })),
    ];
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: 'Set verdicts for' });
    if (!chosen) return;
    this.#agent = chosen.agent;
    await this.refresh();
  }

  async openPolicy(): Promise<void> {
    await vscode.window.showTextDocument(vscode.Uri.file(this.#policyPath()));
  }

  setVerdict(row: Row, verdict: Verdict | null): Promise<void> {
    return this.#edit('setVerdict', { pattern: row.key, verdict });
  }

  async setNetwork(): Promise<void> {
    const why = this.#state.sandbox?.networkReadOnly;
    if (why) throw new Error(`the network cannot be changed here: ${why}`);
    const items = (['deny', 'ask', 'allow'] as const).map((label) => ({
      label,
      iconPath: verdictIcons[label],
    }));
    const options = { placeHolder: 'For a host that no rule names' };
    const chosen = await vscode.window.showQuickPick(items, options);
    if (chosen) await this.#edit('setNetwork', { verdict: chosen.label });
  }

  async revoke(row: Row): Promise<void> {
    await this.#request('revoke', { id: row.key });
  }

  #policyPath(): string {
    return path.join(this.#state.project, 'toolgate.toml');
  }

  async #request<T>(name: string, params = {}): Promise<T> {
    if (!this.client?.isRunning()) throw new Error('The language server is not running.');
    return this.client.sendRequest<T>(`toolgate/${name}`, { agent: this.#agent, ...params });
  }

  async #edit(name: string, params: object): Promise<void> {
    const policy = vscode.workspace.textDocuments.find((d) => d.fileName === this.#policyPath());
    if (policy?.isDirty) throw new Error('toolgate.toml has unsaved changes; save it first');
    const { notes } = await this.#request<{ notes: string[] }>(name, params);
    if (notes.length) void this.#warn(notes.join(' '));
  }

  // With a button, a notification shows all of its text.
  async #warn(text: string): Promise<void> {
    const button = await vscode.window.showWarningMessage(withoutLinks(text), 'Open the Policy');
    if (button) await this.openPolicy();
  }

  async #refreshCalls(): Promise<void> {
    const { calls } = this.#views;
    if (!calls.view.visible) return;
    calls.show(callRows(await this.#request<Call[]>('calls').catch(() => [])));
  }

  #show(state: State): void {
    const { tools, sandbox, grants } = this.#views;
    this.#state = state;
    tools.view.description = this.#agent ? `for ${plainLine(this.#agent)}` : 'for the project';
    tools.show(toolRows(state.groups ?? []));
    sandbox.show(sandboxRows(state));
    grants.show(grantRows(state.grants));
    this.#showStatus();
  }

  #showStatus(): void {
    const status = this.#status;
    status.text = statusText(this.#state, this.#waiting);
    status.tooltip = plainLines(['toolgate', ...this.#state.notices].join('\n'));
    status.command = this.#waiting ? 'toolgate.showPrompt' : 'workbench.view.extension.toolgate';
    status.backgroundColor = this.#waiting
      ? new vscode.ThemeColor('statusBarItem.warningBackground')
      : undefined;
    status.show();
  }
}
