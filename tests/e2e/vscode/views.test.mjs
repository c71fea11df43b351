// The views in real VS Code: with two folders, with no policy and with no binary.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { processesOf } from '../support/processes.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';
import { slowly, Workbench } from './workbench.mjs';

test('a folder', needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  const editor = await Workbench.open(scratch);
  const step = (name, body) => editor.step(t, name, body);

  await step('with no policy says what to do', async () => {
    await editor.status.getByText('no policy').waitFor();
    await editor.run('>toolgate: Open the Policy File');
    await editor.toasts.getByText('project has no toolgate.toml').waitFor();
    await editor.screenshot('no-policy');
    await editor.pane('Tools').getByRole('button', { name: 'Run toolgate init' }).click();
    const isInit = ({ command }) => command === `${scratch.binary} init`;
    await until('init', () => processesOf(scratch).some(isInit));
  });

  const policy = [
    'builtins = ["read"]',
    'read.deny = ".env"',
    'net.default = "allow"',
    'agents.codex.net.default = "deny"',
  ];
  scratch.trustPolicy(...policy);
  const agent = await Agent.connect(scratch);

  await step("has a status that does not pass one agent's network off as all's", async () => {
    await editor.row('Tools', 'read').waitFor();
    await editor.press(editor.pane('Tools'), 'Choose the Project or an Agent');
    await editor.picks.getByText('codex').click();
    await editor.row('Sandbox', 'Effective').getByText('deny').waitFor();
    assert.match(await editor.status.textContent(), /network allow \(codex: deny\)/);
    await editor.pane('Sandbox').getByText('for codex').waitFor();
  });

  const recent = (text) =>
    editor.pane('Recent Calls').locator('.monaco-list-row', { hasText: text });

  await step('has a tick only for a call that went well', async () => {
    assertSucceeded(await agent.call('read', { path: 'toolgate.toml' }));
    assertFailed(await agent.call('read', { path: 'missing.txt' }));
    await recent('toolgate.toml').locator('.codicon-pass').waitFor();
    await recent('missing.txt').waitFor();
    assert.equal(await recent('missing.txt').locator('.codicon-error').count(), 1);
  });

  await step('tells of a recent call in words', async () => {
    assertFailed(await agent.call('read', { path: '.env' }));
    await recent('.env').click();
    await editor.untilShown('.env');
    assert.doesNotMatch(await editor.text(), /"identity"/);
    await editor.untilShown('It was refused.');
    await editor.untilShown('deny: read .env (toolgate.toml:2');
  });
});

test('two folders', needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('builtins = ["read"]');
  const cwd = scratch.path('../shop');
  scratch.makeFolder(cwd);
  const workspace = scratch.path('../both.code-workspace');
  scratch.write(workspace, JSON.stringify({ folders: [{ path: 'project' }, { path: 'shop' }] }));
  const editor = await Workbench.open(scratch, { at: `workspace=${workspace}` });
  const step = (name, body) => editor.step(t, name, body);
  const server = new FixtureServer(scratch, { only: ['mark'] });
  const args = server.wrapped('till');
  const agent = await Agent.connect(scratch, { args, cwd, capabilities: {} });
  const call = agent.call('mark', { label: 'one' }, slowly);

  await step('have prompts that name their project', async () => {
    await editor.untilShown(`in ${cwd}`);
    await editor.tabs.getByText('shop: mcp:till:mark').waitFor();
    await editor.row('Waiting', 'mcp:till:mark label: one').getByText('shop').waitFor();
  });

  await step('have the grants of both', async () => {
    await editor.answerButton('Answer…').click();
    await editor.picks.getByText('Always allow', { exact: true }).click();
    assertSucceeded(await call);
    const grant = editor.row('Grants', 'tool mcp:till:mark');
    await grant.waitFor();
    await editor.screenshot('grants');
    await editor.press(grant, 'Revoke');
    await until('the grant to go', () => !scratch.report(['grants'], { cwd }).grants.length);
  });

  await step("set a wrapped server's verdict in its own project", async () => {
    await editor.press(editor.row('Tools', 'mark'), 'Deny');
    await editor.row('Tools', 'mark').getByText('deny · toolgate.toml').waitFor();
    assert.match(scratch.read('../shop/toolgate.toml'), /deny = \["mcp:till:mark"\]/);
    assert.equal(scratch.read('toolgate.toml'), 'builtins = ["read"]');
  });
});

test('with no binary', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('toolgate.toml', 'builtins = true # Ours.');
  const editor = await Workbench.open(scratch, { binary: scratch.path('../missing') });

  await editor.step(t, 'the views say so, and claim nothing', async () => {
    await editor.pane('Sandbox').getByText('missing was not found').waitFor();
    const text = await editor.page.locator('.part.sidebar').textContent();
    assert.doesNotMatch(text, /No trusted policy|No call/);
    await editor.pane('Tools').getByRole('button', { name: 'Set the Path' }).waitFor();
  });

  await editor.step(t, "the folder's policy still opens", async () => {
    await editor.press(editor.pane('Tools'), 'Open the Policy File');
    await editor.untilShown('# Ours.');
  });
});
