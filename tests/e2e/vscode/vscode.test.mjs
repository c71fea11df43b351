// The extension in real VS Code, beside a real gate whose agent cannot show prompts.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';
import { slowly, Workbench } from './workbench.mjs';

const source = `import { setTimeout as sleep } from 'node:timers/promises';

export class HttpError extends Error {
  constructor(readonly status: number) {
    super('the server answered ' + status);
  }
}

export function isTransient(error: unknown): boolean {
  if (!(error instanceof HttpError)) return false;
  return error.status === 429 || error.status >= 500;
}

export async function withRetry<T>(
  attempt: () => Promise<T>,
  tries = 3,
): Promise<T> {
  for (let i = 1; ; i++) {
    try {
      return await attempt();
    } catch (error) {
      if (i === tries) throw error;
      await sleep(100);
    }
  }
}

export function getJson(url: string): Promise<unknown> {
  return withRetry(async () => {
    const response = await fetch(url);
    if (!response.ok) throw new HttpError(response.status);
    return response.json();
  });
}
`;
const backoff = `if (!isTransient(error)) throw error;
      await sleep(100 * 2 ** i);`;

const link = '[x](command:workbench.action.quit)';
const markup = `$(bug) <b>y</b> ${link}`;

test('the extension', needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  const tools = ['close_ticket', 'create_ticket', 'search'];
  const tracker = new FixtureServer(scratch, { name: 'tracker', only: tools, aliases: tools });
  const odd = new FixtureServer(scratch, { name: 'odd', only: [markup], aliases: [markup] });
  const policy = [
    '# Reviewed by the team.',
    'builtins = ["read", "edit", "bash"]',
    'net.allow = "example.org"',
    'tools.allow = "mcp:tracker:search" # It only reads.',
    tracker.declaration,
  ];
  scratch.trustPolicy(...policy);
  scratch.write('src/retry.ts', source);
  scratch.write('decoy', `#!/bin/sh\ntouch ${scratch.path('decoy-ran')}\n`, { mode: 0o755 });
  const settings = { 'toolgate.path': scratch.path('decoy') };
  scratch.write('.vscode/settings.json', JSON.stringify(settings));

  const editor = await Workbench.open(scratch, { env: { CODEX_SANDBOX_NETWORK_DISABLED: '1' } });
  const { page } = editor;
  const agent = await Agent.connect(scratch, { args: ['--agent', 'codex'], capabilities: {} });
  await agent.untilListed('tracker__search');
  const step = (name, body) => editor.step(t, name, body);
  const untilShown = (text) => editor.untilShown(text);

  await step("ignores the workspace's choice of binary", async () => {
    await editor.row('Tools', 'search').getByText('allow · toolgate.toml:4').waitFor();
    assert.ok(!scratch.exists('decoy-ran'));
  });

  await step('shows the locked network with no control', async () => {
    await editor.status.getByText('standard · network deny (locked)').waitFor();
    const row = (label) => editor.row('Sandbox', label);
    await row('Wanted').getByText('ask').waitFor();
    await row('Effective').getByText('deny').waitFor();
    await row('Lock').getByText('outer-sandbox').waitFor();
    await row('Network').getByText(/read-only: .*Codex/).waitFor();
    await row('Network').hover();
    assert.equal(await row('Network').getByRole('button').count(), 0);
  });

  await step("denies a tool, which leaves the agent's list", async () => {
    const row = editor.row('Tools', 'close_ticket');
    assert.ok((await agent.toolNames()).includes('tracker__close_ticket'));
    await agent.untilToolsChange(() => editor.press(row, 'Deny'));
    await row.getByText('deny · toolgate.toml:5').waitFor();
    assert.ok(!(await agent.toolNames()).includes('tracker__close_ticket'));
    assert.equal(await agent.status(), undefined);
    const denied = [...policy];
    denied.splice(4, 0, 'tools.deny = ["mcp:tracker:close_ticket"]');
    assert.equal(scratch.read('toolgate.toml'), denied.join('\n'));
  });

  await step('makes Deny the default answer', async () => {
    const call = agent.call('tracker__create_ticket', {}, slowly);
    await editor.answerButton('Answer…').click();
    await editor.picks.getByText('Always allow (server)').waitFor();
    await editor.screenshot('answers');
    await page.keyboard.press('Enter');
    assertFailed(await call);
    assert.deepEqual(tracker.marks(), []);
    await editor.untilNoTabs();
  });

  await step('passes on the note of a deny', async () => {
    const call = agent.call('tracker__create_ticket', {}, slowly);
    await editor.answerButton('Answer…').click();
    await editor.picks.getByText('Deny with a note').click();
    await page.locator('.quick-input-message', { hasText: 'instead' }).waitFor();
    await page.keyboard.type('search first\n');
    assertFailed(await call, 'search first');
    await editor.untilNoTabs();
  });

  await step('remembers an answer', async () => {
    const call = agent.call('tracker__create_ticket', {}, slowly);
    await editor.answerButton('Answer…').click();
    await editor.picks.getByText('Always allow', { exact: true }).click();
    assertSucceeded(await call);
    assert.deepEqual(tracker.marks(), ['create_ticket']);
    await editor.row('Grants', 'tool mcp:tracker:create_ticket').waitFor();
    await editor.untilNoTabs();
  });

  await step('approves an edit from its diff', async () => {
    const edit = { path: 'src/retry.ts', old_string: 'await sleep(100);', new_string: backoff };
    assertSucceeded(await agent.call('read', { path: edit.path }));
    const refused = agent.call('edit', edit, slowly);
    await editor.answerButton('Deny').click();
    assertFailed(await refused);
    await page.mouse.move(800, 800);
    await editor.untilNoTabs();

    const call = agent.call('edit', edit, slowly);
    await page.locator('.monaco-diff-editor .line-insert').first().waitFor();
    await untilShown('2 ** i');
    await editor.row('Waiting', 'Edit src/retry.ts?').waitFor();
    await editor.row('Recent Calls', 'builtin::edit src/retry.ts').waitFor();
    assert.equal(scratch.read(edit.path), source);
    await editor.row('Tools', 'create_ticket').hover();
    await editor.screenshot('vscode');
    await editor.answerButton('Allow Once').click();
    assertSucceeded(await call);
    assert.equal(scratch.read(edit.path), source.replace(edit.old_string, backoff));
    await editor.untilNoTabs();
  });

  await step("shows a recent call's changes, and undoes them", async () => {
    const row = editor.row('Recent Calls', 'builtin::edit src/retry.ts').first();
    await row.getByText(/^ok/).waitFor();
    await editor.press(row, 'Show Changes');
    await untilShown('modified src/retry.ts');
    await editor.press(editor.tabs, 'Close');
    await editor.press(row, 'Undo');
    const dialog = page.locator('.monaco-dialog-box');
    await dialog.getByText(/restore\s+src.retry.ts/).waitFor();
    assert.notEqual(scratch.read('src/retry.ts'), source);
    await dialog.getByRole('button', { name: 'Undo' }).click();
    await until('the old text', () => scratch.read('src/retry.ts') === source);
    scratch.output(['undo', '--yes']);
  });

  await step('says what a diff does not show', async () => {
    const ambiguous = { path: 'src/retry.ts', old_string: 'error', new_string: 'fault' };
    const call = agent.call('edit', ambiguous, slowly);
    await page.locator('.monaco-diff-editor').getByText(/arguments\salone/).first().waitFor();
    await editor.answerButton('Deny').click();
    assertFailed(await call);
    await page.mouse.move(800, 800);
    await editor.untilNoTabs();
  });

  await step('revokes a grant', async () => {
    await editor.press(editor.row('Grants', 'tool mcp:tracker:create_ticket'), 'Revoke');
    await until('the grant to go', () => scratch.grants().length === 0);
  });

  await step('keeps a closed prompt waiting, and still opens the next', async () => {
    const first = agent.call('tracker__create_ticket', { label: 'first' }, slowly);
    await untilShown('label: first');
    await editor.press(editor.tabs, 'Close');
    const second = agent.call('tracker__create_ticket', { label: 'second' }, slowly);
    await untilShown('label: second');
    await editor.answerButton('Deny').click();
    assertFailed(await second);
    await editor.untilNoTabs();
    await editor.status.getByText('1 waiting').click();
    await untilShown('label: first');
    await editor.answerButton('Deny').click();
    assertFailed(await first);
    await editor.untilNoTabs();
    assert.deepEqual(tracker.marks(), ['create_ticket']);
  });

  await step('shows hostile text whole and plain, until it is answered elsewhere', async () => {
    const other = await Agent.connect(scratch);
    const held = other.holdPrompt();
    const label = `${markup} \u001b[2J \u202egnp.exe ${'padding '.repeat(300)}THE-END`;
    const call = other.call('tracker__create_ticket', { label }, slowly);
    await untilShown(markup);
    await untilShown('THE-END');
    assert.match(await editor.text(), /1b\S*\[2J \S*202e\S*gnp/i);
    assert.equal(await page.locator('.editor-instance :is(a, b, .detected-link)').count(), 0);
    await editor.screenshot('hostile');
    (await held).answer('deny');
    assertFailed(await call);
    await editor.untilNoTabs();
    await editor.pane('Waiting').getByText('No call is waiting').waitFor();
  });

  await step('says in plain text which rule still wins over an agent', async () => {
    const rule = `[[rule]]\ntool = "mcp:odd"\nverdict = "deny"\nreason = "${markup}"`;
    scratch.writeUserPolicy(odd.declaration, rule);
    scratch.output(['tools']);
    await editor.press(editor.pane('Tools'), 'Choose the Project or an Agent');
    await editor.picks.getByText('codex').click();
    await editor.pane('Tools').getByText('for codex').waitFor();
    await editor.press(editor.row('Tools', markup), 'Allow');
    await editor.toasts.getByText(/is still at deny .*command:/).waitFor();
    assert.equal(await editor.toasts.locator('.notification-list-item-message a').count(), 0);
    assert.equal(await page.locator('.codicon-bug').count(), 0);
    assert.match(scratch.read('toolgate.toml'), /\[agents\.codex\.tools\]\nallow = \["mcp:odd:/);
  });

  await step('marks an error in the policy', async () => {
    scratch.write('toolgate.toml', 'tools.alow = "mcp:odd"');
    await editor.press(editor.pane('Tools'), 'Open the Policy File');
    await page.locator('.editor-instance .squiggly-error').waitFor();
    await editor.pane('Sandbox').getByText('unknown key "alow"').waitFor();
  });
});
