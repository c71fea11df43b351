// Keeps the views and the status item up to date, and carries out their controls.
import fs from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';

import { callRows } from './calls';
import { plainLine, plainLines, withoutIcons, withoutLinks } from './plain';
import type { Call, State, Undo, Verdict } from './protocol';
import { icon, type Row, RowView } from './rows';
import { findBinary } from './server';
import * as views from './views';

const knownAgents = ['claude', 'codex', 'gemini', 'opencode'];
const policyName = 'toolgate.toml';

// Nothing announces a record that a running gate appends, so the visible view asks.
const callsInterval = 2000;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);

// That of an open folder.
interface Project {
  name: string;
  folder: string;
  state?: State;
  trouble?: string; // Why there is no state.
}

const inFolder = (rows: Row[], folder: string): Row[] =>
  rows.map((row) => ({ ...row, folder, children: inFolder(row.children ?? [], folder) }));

const noticesOf = ({ state, trouble }: Project) => state?.notices ?? (trouble ? [trouble] : []);

export class Panel implements vscode.Disposable {
  client: LanguageClient | undefined;
  trouble = ''; // Why the client does not run, if it does not.
  readonly #views = {
    prompts: new RowView('prompts'),
    tools: new RowView('tools'),
    sandbox: new RowView('sandbox'),
    grants: new RowView('grants'),
    calls: new RowView('calls'),
  };
  readonly #status = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  readonly #timer = setInterval(() => void this.#refreshCalls(), callsInterval);
  readonly #following = vscode.window.onDidChangeActiveTextEditor(() => this.#showStatus());
  #projects: Project[] = [];
  #lastFile = ''; // That was in front.
  #agent = ''; // Whose verdicts are shown and set. Empty for the project's.
  #waiting = 0;
  #refreshes = 0;

  constructor() {
    this.#status.name = 'toolgate';
    this.#views.calls.view.onDidChangeVisibility(() => this.#refreshCalls());
  }

  dispose(): void {
    clearInterval(this.#timer);
    this.#following.dispose();
    this.#status.dispose();
    for (const view of Object.values(this.#views)) view.dispose();
  }

  async refresh(): Promise<void> {
    const refresh = ++this.#refreshes;
    const all = await Promise.all(
      (vscode.workspace.workspaceFolders ?? []).map(async ({ name, uri }): Promise<Project> => {
        const folder = uri.fsPath;
        try {
          return { name, folder, state: await this.#request<State>('state', folder) };
        } catch (error) {
          return { name, folder, trouble: messageOf(error) };
        }
      }),
    );
    if (refresh !== this.#refreshes) return;
    // Two folders may lie in one project.
    const rootOf = ({ state, folder }: Project) => state?.project || folder;
    this.#projects = all.filter((one, at) => all.map(rootOf).indexOf(rootOf(one)) === at);
    this.#show();
  }

  showPrompts(rows: Row[], waiting: number): void {
    const { prompts } = this.#views;
    this.#waiting = waiting;
    prompts.show(rows);
    prompts.view.badge = { value: waiting, tooltip: `${waiting} waiting` };
    this.#showStatus();
  }

  async chooseAgent(): Promise<void> {
    const named = this.#projects.flatMap(({ state }) => state?.agents ?? []);
    const agents = [...new Set([...named, ...knownAgents])];
    const items = [
      { agent: '', label: 'The project', description: 'every agent' },
      ...agents.map((agent) => ({ agent, label: withoutIcons(agent) })),
    ];
    const chosen = await vscode.window.showQuickPick(items, { placeHolder: 'Set verdicts for' });
    if (!chosen) return;
    this.#agent = chosen.agent;
    await this.refresh();
  }

  async openPolicy(row?: Pick<Row, 'folder'>): Promise<void> {
    const project = await this.#projectOf(row);
    if (!project) return;
    const file = project.state?.policyFile ?? path.join(project.folder, policyName);
    if (fs.existsSync(file)) {
      await vscode.window.showTextDocument(vscode.Uri.file(file));
      return;
    }
    const text = withoutLinks(`${project.name} has no ${policyName}. ${project.trouble ?? ''}`);
    const buttons = project.state?.project ? ['Set Up'] : [];
    if (await vscode.window.showInformationMessage(text, ...buttons)) await this.setUp(project);
  }

  // `init` shows what it would change, and asks.
  async setUp(row?: Pick<Row, 'folder'>): Promise<void> {
    const project = await this.#projectOf(row);
    if (!project) return;
    const script = '"$0" init; printf "\\nPress Enter to close this. "; read -r line';
    const command = { shellPath: '/bin/sh', shellArgs: ['-c', script, findBinary()] };
    vscode.window.createTerminal({ name: 'toolgate init', cwd: project.folder, ...command }).show();
  }

  setVerdict(row: Row, verdict: Verdict | null): Promise<void> {
    return this.#edit('setVerdict', row, { pattern: row.key, verdict });
  }

  async setNetwork(row?: Row): Promise<void> {
    const project = await this.#projectOf(row);
    if (!project) return;
    const why = project.state?.sandbox?.networkReadOnly;
    if (why) throw new Error(`the network cannot be changed here: ${why}`);
    const items = (['deny', 'ask', 'allow'] as const).map((label) => ({
      label,
      iconPath: views.verdictIcons[label],
    }));
    const options = { placeHolder: `A host that no rule names, ${this.#forWhom()}` };
    const chosen = await vscode.window.showQuickPick(items, options);
    if (chosen) await this.#edit('setNetwork', project, { verdict: chosen.label });
  }

  async revoke(row: Row): Promise<void> {
    await this.#request('revoke', row.folder, { id: row.key });
  }

  async showChanges({ folder, key: step }: Row): Promise<void> {
    const { text } = await this.#request<{ text: string }>('changes', folder, { step });
    await vscode.commands.executeCommand('toolgate.showText', text);
  }

  async undo({ folder, key: step }: Row): Promise<void> {
    const plan = await this.#request<Undo>('undo', folder, { step });
    if (!plan.paths) throw new Error(`there is nothing to undo. ${plan.preview}`);
    const later = plan.steps > 1 ? ` and the ${plan.steps - 1} after it` : '';
    const agrees = await vscode.window.showWarningMessage(
      `Undo this step${later}?`,
      { modal: true, detail: plainLines(plan.preview) },
      plan.conflicts ? 'Undo, and Keep Their Version as a Step' : 'Undo',
    );
    if (!agrees) return;
    const { undone } = await this.#request<Undo>('undo', folder, { step, agreed: plan.preview });
    if (!undone) throw new Error('nothing was undone, since the files have changed meanwhile');
  }

  // A command with no row asks, if there are several.
  async #projectOf(row?: Pick<Row, 'folder'>): Promise<Project | undefined> {
    const projects = this.#projects;
    if (!projects.length) throw new Error('No folder is open.');
    if (row?.folder) return projects.find(({ folder }) => folder === row.folder);
    if (projects.length === 1) return projects[0];
    const items = projects.map((project) => ({ project, label: withoutIcons(project.name) }));
    return (await vscode.window.showQuickPick(items, { placeHolder: 'In which folder?' }))?.project;
  }

  #forWhom(): string {
    return this.#agent ? `for ${plainLine(this.#agent)}` : 'for the project';
  }

  async #request<T>(name: string, folder: string | undefined, params = {}): Promise<T> {
    if (!this.client?.isRunning()) throw new Error(this.trouble);
    const all = { folder, agent: this.#agent, ...params };
    return this.client.sendRequest<T>(`toolgate/${name}`, all);
  }

  async #edit(name: string, row: Pick<Row, 'folder'>, params: object): Promise<void> {
    const file = (await this.#projectOf(row))?.state?.policyFile;
    const policy = vscode.workspace.textDocuments.find(({ fileName }) => fileName === file);
    if (policy?.isDirty) throw new Error('the policy has unsaved changes; save it first');
    const { notes } = await this.#request<{ notes: string[] }>(name, row.folder, params);
    if (notes.length) void this.#warn(notes.join(' '), row);
  }

  // With a button, a notification shows all of its text.
  async #warn(text: string, row: Pick<Row, 'folder'>): Promise<void> {
    const button = await vscode.window.showWarningMessage(withoutLinks(text), 'Open the Policy');
    if (button) await this.openPolicy(row);
  }

  async #refreshCalls(): Promise<void> {
    const { calls } = this.#views;
    if (!calls.view.visible) return;
    const found = new Map<string, Row[]>();
    for (const { folder } of this.#projects) {
      const failed = (error: unknown) => (this.client ? [views.noticeRow(messageOf(error))] : []);
      found.set(folder, await this.#request<Call[]>('calls', folder).then(callRows, failed));
    }
    calls.show(this.#rowsOf(({ folder }) => found.get(folder) ?? []));
  }

  // Several projects get a row each.
  #rowsOf(rowsIn: (project: Project) => Row[]): Row[] {
    return this.#projects.flatMap((project) => {
      const { name, folder, state } = project;
      const children = inFolder(rowsIn(project), folder);
      if (this.#projects.length === 1) return children;
      const condition = views.conditionOf(state);
      const description = views.conditionRemarks[condition] || (children.length ? '' : 'none');
      const look = { label: name, description, tooltip: folder, icon: icon('root-folder') };
      return [{ key: 'project', folder, menu: condition, children, ...look }];
    });
  }

  #show(): void {
    const { tools, sandbox, grants } = this.#views;
    const [first] = this.#projects;
    const condition = first ? views.conditionOf(first.state) : 'noFolder';
    void vscode.commands.executeCommand('setContext', 'toolgate.condition', condition);
    tools.view.description = this.#forWhom();
    tools.show(this.#rowsOf(({ state }) => views.toolRows(state?.groups ?? [])));
    sandbox.view.description = this.#agent ? this.#forWhom() : '';
    sandbox.show(this.#rowsOf((one) => views.sandboxRows(noticesOf(one), one.state?.sandbox)));
    grants.show(this.#rowsOf(({ state }) => views.grantRows(state?.grants ?? [])));
    this.#showStatus();
    void this.#refreshCalls();
  }

  #showStatus(): void {
    const file = vscode.window.activeTextEditor?.document.uri;
    if (file?.scheme === 'file') this.#lastFile = file.fsPath;
    const projects = this.#projects;
    const isInFront = ({ folder }: Project) => this.#lastFile.startsWith(`${folder}/`);
    const project = projects.find(isInFront) ?? projects[0];
    const status = this.#status;
    if (!project) return status.hide();
    const name = projects.length > 1 ? project.name : '';
    status.text = views.statusText(project.state, name, this.#waiting);
    status.tooltip = plainLines(['toolgate', ...noticesOf(project)].join('\n'));
    status.command = this.#waiting ? 'toolgate.showPrompt' : 'workbench.view.extension.toolgate';
    status.backgroundColor = this.#waiting
      ? new vscode.ThemeColor('statusBarItem.warningBackground')
      : undefined;
    status.show();
  }
}
