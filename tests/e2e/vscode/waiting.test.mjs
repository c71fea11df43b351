// Prompts in real VS Code, while the user types and reloads and the agent gives up.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { answerLater, openPrompts } from '../support/approver.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';
import { slowly, Workbench } from './workbench.mjs';

test('prompts', needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch, { only: ['mark'] });
  scratch.trustPolicy('builtins = ["bash"]', 'write.ask = "src"', server.declaration);
  scratch.write('notes.txt', '');
  const editor = await Workbench.open(scratch);
  const { page } = editor;
  const agent = await Agent.connect(scratch, { capabilities: {} });
  await agent.untilListed('fixture__mark');
  const quietly = (call) => (call.catch(() => {}), call);
  const mark = (label, more) =>
    quietly(agent.call('fixture__mark', { label }, { ...slowly, ...more }));
  const denyAll = () => openPrompts(scratch).forEach((open) => answerLater(scratch, open, 'deny'));
  const step = async (name, body) => {
    await editor.step(t, name, body);
    denyAll();
    await editor.pane('Waiting').getByText('No call is waiting').waitFor();
    await page.keyboard.press('Escape');
    await editor.run('>File: Save All');
    await editor.run('>View: Close All Editors');
    await editor.untilNoTabs();
  };
  // Types digits until `event` has happened, and some more. Resolves to what it typed.
  async function typeThrough(event) {
    let isOver = false;
    const over = event().finally(() => (isOver = true));
    let typed = '';
    for (let left = 15; left > 0; left -= isOver ? 1 : 0) {
      typed += typed.length % 10;
      await page.keyboard.type(typed.at(-1), { delay: 60 });
    }
    await over;
    return typed;
  }
  async function promptComesAndGoes(label) {
    const call = mark(label);
    await editor.untilShown(`label: ${label}`);
    await editor.screenshot(label);
    denyAll();
    assertFailed(await call);
    await until('the tab to go', async () => !(await editor.text()).includes(`label: ${label}`));
  }

  await step('leave the keys to the file that is being typed in', async () => {
    await editor.run('notes.txt');
    await page.locator('.editor-instance .view-lines').click();
    let typed = await typeThrough(() => promptComesAndGoes('typing'));

    scratch.write('src/a.txt', 'one\n');
    const edit = { filePath: scratch.path('src/a.txt'), oldString: 'one', newString: 'two' };
    const answer = new HookCaller(scratch, 'opencode').call('edit', edit);
    typed += await typeThrough(() => editor.untilShown('two'));
    await editor.screenshot('beside');
    await editor.answerButton('Deny').click();
    assert.equal((await answer).says, 'deny');
    await until('the tab to go', async () => (await editor.tabs.count()) === 1);
    await page.keyboard.type('.');
    await page.keyboard.press('Control+s');
    await until('the save', () => scratch.read('notes.txt'));
    assert.equal(scratch.read('notes.txt'), `${typed}.`);
  });

  await step('leave the keys to a terminal', async () => {
    await editor.run('>Terminal: Create New Terminal');
    await page.locator('.terminal.xterm.focus').waitFor();
    await page.keyboard.type('touch ready\n');
    await until('the shell', () => scratch.exists('ready'));
    await page.keyboard.type('echo >typed x');
    const typed = await typeThrough(() => promptComesAndGoes('terminal'));
    await page.keyboard.type('; exit\n');
    await page.locator('.terminal.xterm').waitFor({ state: 'hidden' });
    assert.equal(await until('the line', () => scratch.lines('typed')[0]), `x${typed}`);
  });

  await step('outlast a reload of ten seconds', async () => {
    const calls = [mark('first')];
    await editor.untilShown('label: first');
    calls.push(mark('second'));
    await editor.status.getByText('2 waiting').waitFor();
    await editor.reload(10_000, () => calls.push(mark('third')));
    await editor.status.getByText('3 waiting').waitFor({ timeout: 120_000 });
    await editor.untilShown('label: first');
    await editor.screenshot('reloaded');
    for (const [index, label] of ['first', 'second', 'third'].entries()) {
      await editor.untilShown(`label: ${label}`);
      assert.equal(await editor.tabs.count(), 1);
      await editor.answerButton('Allow Once').click();
      assertSucceeded(await calls[index]);
      await page.mouse.move(800, 800);
    }
    assert.deepEqual(server.marks(), ['first', 'second', 'third']);
  });

  await step('of a cancelled call do not count, and say what an answer does', async () => {
    const abort = new AbortController();
    mark('cancelled', { signal: abort.signal });
    await editor.untilShown('label: cancelled');
    abort.abort();
    await editor.row('Waiting', 'No longer waiting').waitFor();
    assert.doesNotMatch(await editor.status.textContent(), /waiting/);
    await editor.untilNoTabs();

    await editor.pane('Waiting').getByText('label: cancelled').click();
    await editor.untilShown('This call has ended');
    await editor.screenshot('ended');
    await editor.answerButton('Answer…').click();
    await editor.picks.getByText('Allow once').click();
    await editor.toasts.getByText('kept for a retry').waitFor();
    assert.ok(!server.marks().includes('cancelled'));
    assertSucceeded(await mark('cancelled'));
  });

  await step('name their commands', async () => {
    const commands = ['./deploy.sh staging', 'make clean'];
    for (const command of commands) quietly(agent.call('bash', { command }, slowly));
    for (const command of commands) await editor.row('Waiting', `Run: ${command}`).waitFor();
    await editor.tabs.getByText(`Run: ${commands[0]}`).waitFor();
  });

  await step("show an agent's own edit as a diff", async () => {
    scratch.write('src/b.txt', 'one\ntwo\n');
    const command = '*** Begin Patch\n*** Update File: src/b.txt\n@@\n-two\n+three\n*** End Patch';
    const answer = new HookCaller(scratch, 'codex').call('apply_patch', { command });
    await page.locator('.monaco-diff-editor .line-insert').first().waitFor();
    await editor.row('Waiting', 'Edit src/b.txt?').waitFor();
    await editor.screenshot('patch');
    await editor.answerButton('Allow Once').click();
    assert.equal((await answer).says, 'nothing');
  });
});
