// Connects the language server, the prompts and the panel to VS Code's commands.
import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { State } from 'vscode-languageclient/node';

import { Documents } from './documents';
import { messageOf, Panel } from './panel';
import { withoutLinks } from './plain';
import { Prompts, type Target } from './prompts';
import type { Prompt } from './protocol';
import type { Row } from './rows';
import { makeClient } from './server';

let stop = async () => {};

export async function activate({ subscriptions }: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel('toolgate');
  const panel = new Panel();
  const prompts: Prompts = new Prompts(() => panel.showPrompts(prompts.rows(), prompts.count()));
  const texts = new Documents('toolgate-text');

  stop = async () => {
    const { client } = panel;
    panel.client = undefined;
    await client?.stop().catch((error) => output.appendLine(messageOf(error)));
  };

  async function start() {
    await stop();
    try {
      const client = (panel.client = makeClient(output));
      client.onRequest('toolgate/prompt', (prompt: Prompt, withdrawn: vscode.CancellationToken) =>
        prompts.ask(prompt, withdrawn),
      );
      client.onNotification('toolgate/changed', () => panel.refresh());
      // The gate keeps its prompts, so the next server brings them back.
      client.onDidChangeState(({ newState }) => {
        if (newState === State.Stopped) prompts.withdrawAll();
        if (newState !== State.Starting) void panel.refresh();
      });
      panel.trouble = 'The language server is not running.';
      await client.start();
    } catch (error) {
      panel.trouble = messageOf(error);
      await panel.refresh();
    }
  }

  // Tabs from before a reload hold nothing. The prompts that still wait open anew.
  const tidied = Promise.all([prompts.documents.close('/'), texts.close('/')]);
  let started = tidied.then(start, start);
  const restart = () => (started = started.then(start));

  async function showText(text: string) {
    await texts.close('/');
    const uri = await texts.open(`/${randomUUID()}/toolgate`, text);
    await vscode.window.showTextDocument(uri);
  }

  const commands: Record<string, (argument: never) => unknown> = {
    deny: (target: Target) => prompts.decide(target, 'deny'),
    allowOnce: (target: Target) => prompts.decide(target, 'once'),
    answer: (target: Target) => prompts.choose(target),
    showPrompt: (target: Target) => prompts.show(target),
    showDetails: (target: Target) => prompts.showDetails(target),
    setAllow: (row: Row) => panel.setVerdict(row, 'allow'),
    setAsk: (row: Row) => panel.setVerdict(row, 'ask'),
    setDeny: (row: Row) => panel.setVerdict(row, 'deny'),
    clearRule: (row: Row) => panel.setVerdict(row, null),
    chooseAgent: () => panel.chooseAgent(),
    openPolicy: (row?: Row) => panel.openPolicy(row),
    setUp: (row?: Row) => panel.setUp(row),
    setNetwork: (row?: Row) => panel.setNetwork(row),
    revoke: (row: Row) => panel.revoke(row),
    showChanges: (row: Row) => panel.showChanges(row),
    undo: (row: Row) => panel.undo(row),
    showText,
    restart,
  };
  for (const [name, run] of Object.entries(commands)) {
    // VS Code would show an error itself, with any link in it.
    const guarded = async (argument: never) => {
      try {
        await run(argument);
      } catch (error) {
        void vscode.window.showErrorMessage(`toolgate: ${withoutLinks(messageOf(error))}`);
      }
    };
    subscriptions.push(vscode.commands.registerCommand(`toolgate.${name}`, guarded));
  }

  const { workspace } = vscode;
  for (const documents of [prompts.documents, texts]) {
    subscriptions.push(workspace.registerTextDocumentContentProvider(documents.scheme, documents));
  }
  subscriptions.push(
    output,
    panel,
    workspace.onDidChangeWorkspaceFolders(restart),
    workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('toolgate.path')) void restart();
    }),
  );
  await started;
}

export const deactivate = () => stop();
