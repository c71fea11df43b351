// Real Neovim, headless, answers a real gate whose agent cannot show prompts.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Approver, openPrompts } from '../support/approver.mjs';
import { asApprover, askingGate, hostileText } from '../support/editor.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { repository, Scratch } from '../support/scratch.mjs';
import { until } from '../support/wait.mjs';

const manual = fs.readFileSync(path.join(repository, 'docs/how-to/answer.md'), 'utf8');
const [pluginSetup, snippet] = [...manual.matchAll(/```lua\n(.*?)```/gs)].map(([, code]) =>
  code.replace('/path/to/toolgate/', repository),
);

function startNeovim(scratch, config, { cwd } = {}) {
  const [socket, init, result] = ['socket', 'init.lua', 'result'].map((name) =>
    path.join(scratch.root, name),
  );
  scratch.write(init, config);
  scratch.env.PATH = `${path.dirname(scratch.binary)}:${scratch.env.PATH}`;
  const remote = (...args) => {
    const client = ['nvim', '--clean', '--headless', '--server', socket];
    const { status, stderr } = scratch.execute([...client, ...args]);
    assert.equal(status, 0, stderr);
  };
  const nvim = {
    type: (keys) => remote('--remote-send', keys),
    lua(expression) {
      const value = `json_encode(luaeval(${JSON.stringify(expression)}))`;
      remote('--remote-expr', `writefile([${value}], "${result}")`);
      return JSON.parse(scratch.read(result));
    },
    status: () => nvim.lua('require("toolgate").status()'),
    windows: () => nvim.lua('#vim.api.nvim_list_wins()'),
    text: () => nvim.lua('vim.api.nvim_buf_get_lines(0, 0, -1, true)').join('\n'),
    untilReady: () => until('the keys to work', () => nvim.lua('vim.b.toolgate_ready')),
    untilWaiting: (count) => until('prompts', () => nvim.status() === `toolgate: ${count} waiting`),
    async openPrompt() {
      await nvim.untilWaiting(1);
      nvim.type(':Toolgate<CR>');
      await nvim.untilReady();
      return nvim.text();
    },
  };
  return asApprover(scratch, () => {
    const args = ['--headless', '-n', '-i', 'NONE', '-u', init, '--listen', socket];
    const child = spawn('nvim', args, { ...scratch.spawnOptions(cwd), stdio: 'ignore' });
    scratch.defer(() => child.kill('SIGKILL'));
    return nvim;
  });
}

function assertPlain(text) {
  assert.ok(text.includes(String.raw`\x1B[2J\u{202E}gnp.exe [docs]`), text);
  assert.ok(text.includes('command:workbench.action.quit'), text);
}

test('with the snippet: allow runs the tool, and deny and closing do not', async (t) => {
  const { scratch, mark, marksAfterControl } = await askingGate(t);
  // Neovim's own list still reads the keys. This only tells when it is open, and when it is gone.
  const log = scratch.path('lists');
  const observer = `
    local inputlist = vim.fn.inputlist
    vim.fn.inputlist = function(lines)
      vim.fn.writefile({ vim.fn.json_encode(lines) }, "${log}", "a")
      local choice = inputlist(lines)
      vim.fn.writefile({ "closed" }, "${log}", "a")
      return choice
    end
    vim.o.more = false\n`;
  const nvim = await startNeovim(scratch, observer + snippet);
  async function answer(label, keys) {
    const before = scratch.lines(log).length;
    const call = mark(label);
    const list = await until('the list', () => scratch.lines(log)[before]);
    nvim.type(keys);
    await until('the list to close', () => scratch.lines(log)[before + 1]);
    return { call, shown: JSON.parse(list).join('\n') };
  }

  const denied = await answer(hostileText, '1<CR>');
  assertPlain(denied.shown);
  assert.match(denied.shown, /1. Deny\n2. Allow once\n3. Allow for session\n4. Always allow$/);
  assertFailed(await denied.call);
  await answer('closed', '<Esc>');
  assertSucceeded(await (await answer('allowed', '2<CR>')).call);
  assert.deepEqual(await marksAfterControl(), ['allowed', 'control']);
  assert.equal(openPrompts(scratch).length, 1);
});

describe('with the plugin', () => {
  test('allow runs the tool, deny and closing do not, and a closed one reopens', async (t) => {
    const { scratch, mark, marksAfterControl } = await askingGate(t);
    const nvim = await startNeovim(scratch, pluginSetup);

    const label = `${hostileText}${'x'.repeat(5000)} the end vim: set nowrap:`;
    const denied = mark(label);
    const shown = await nvim.openPrompt();
    assertPlain(shown);
    assert.match(shown, /x{5000} the end/);
    assert.deepEqual(nvim.lua('{ vim.bo.modeline, vim.wo.wrap }'), [false, true]);
    nvim.type('d');
    assertFailed(await denied);

    const explained = mark('explained');
    await nvim.openPrompt();
    nvim.type('rnot today<CR>');
    assertFailed(await explained, 'not today');

    const allowed = mark('allowed');
    await nvim.openPrompt();
    nvim.type('q');
    await until('the window to close', () => nvim.windows() === 1);
    assert.deepEqual(await marksAfterControl(), ['control']);
    await nvim.openPrompt();
    nvim.type('o');
    assertSucceeded(await allowed);
    assert.deepEqual(await marksAfterControl(), ['control', 'allowed', 'control']);
    assert.equal(nvim.status(), '');
  });

  test('keys that were being typed or were queued never answer', async (t) => {
    const { scratch, mark, marksAfterControl } = await askingGate(t);
    const nvim = await startNeovim(scratch, pluginSetup);
    nvim.type('ihell');
    const first = mark('first');
    await nvim.untilWaiting(1);
    mark('second');
    await nvim.untilWaiting(2);
    assert.equal(nvim.windows(), 2);
    nvim.type('o<Esc>as');
    await until('the typed text', () => nvim.text() === 'hellos');

    nvim.type('<Esc>:Toolgate<CR>osa');
    await nvim.untilReady();
    assert.deepEqual(await marksAfterControl(), ['control']);
    nvim.type('ooo');
    assertSucceeded(await first);
    await nvim.untilReady();
    assert.match(nvim.text(), /label: second/);
    assert.deepEqual(await marksAfterControl(), ['control', 'first', 'control']);
  });

  test('it follows :cd, and a prompt that is answered elsewhere takes no more keys', async (t) => {
    const { scratch, mark } = await askingGate(t);
    scratch.makeFolder('../elsewhere');
    const nvim = await startNeovim(scratch, pluginSetup, { cwd: '../elsewhere' });
    const other = await Approver.start(scratch);
    mark('label');
    const posted = await other.next();
    assert.equal(nvim.status(), '');

    nvim.type(':cd ../project<CR>');
    await nvim.openPrompt();
    other.answer(posted, 'deny');
    await until('the remark', () => nvim.text().startsWith('Answered elsewhere'));
    assert.equal(nvim.status(), '');
    await nvim.untilReady();
    nvim.type('osadrq');
    await until('the window to close', () => nvim.windows() === 1);
    assert.deepEqual([nvim.text(), nvim.lua('vim.fn.mode()')], ['', 'n']);
  });

  test('a cancelled call does not count, and opens only when asked for', async (t) => {
    const { scratch, agent, mark } = await askingGate(t);
    const nvim = await startNeovim(scratch, pluginSetup);
    const abort = new AbortController();
    const call = agent.call('fixture__mark', { label: 'x' }, { signal: abort.signal });
    await nvim.untilWaiting(1);
    abort.abort();
    await assert.rejects(call);
    await until('none to wait', () => nvim.status() === '' && nvim.windows() === 1);

    nvim.type(':Toolgate<CR>');
    await nvim.untilReady();
    assert.match(nvim.text(), /This call has ended/);
    nvim.type('o');
    await until('the answer', () => openPrompts(scratch).length === 0);
    assertSucceeded(await mark('x'));
  });

  test('the preview keeps off the line that is being typed', async (t) => {
    const { scratch, mark } = await askingGate(t);
    const nvim = await startNeovim(scratch, pluginSetup);
    const isAtTop = () => nvim.lua('vim.fn.win_screenpos(vim.api.nvim_list_wins()[2])[1]') === 1;
    nvim.type('i');
    mark('label');
    await nvim.untilWaiting(1);
    assert.deepEqual([nvim.windows(), isAtTop()], [2, false]);
    nvim.type(`${'<CR>'.repeat(18)}end`);
    await until('the preview to move', isAtTop);
    assert.equal(nvim.text(), `${'\n'.repeat(18)}end`);
  });

  test('an edit shows as a diff of the file', needsSandbox, async (t) => {
    const { scratch, agent } = await askingGate(t, 'builtins = true');
    scratch.write('notes.txt', 'one\ntwo\nthree\n');
    const nvim = await startNeovim(scratch, pluginSetup);
    const call = agent.call('edit', { path: 'notes.txt', old_string: 'two', new_string: '2' });

    assert.match(await nvim.openPrompt(), / one\n +-two\n +\+2\n +three/);
    nvim.type('o');
    assertSucceeded(await call);
    assert.equal(scratch.read('notes.txt'), 'one\n2\nthree\n');

    scratch.write('logo.bin', 'a\0b');
    const refused = agent.call('write', { path: 'logo.bin', content: 'new' });
    assert.match(await nvim.openPrompt(), /existing file of 3 bytes, not shown[^]*\+new/);
    nvim.type('d');
    assertFailed(await refused);
  });

  test('a policy file gets diagnostics at the right bytes', async (t) => {
    const scratch = new Scratch(t);
    const line = 'read = { deny = "😀é", alow = "a" }';
    scratch.write('toolgate.toml', `${line}\n`);
    const nvim = await startNeovim(scratch, pluginSetup);
    nvim.type(':edit toolgate.toml<CR>');

    const { col, end_col } = await until('an error', () => nvim.lua('vim.diagnostic.get(0)[1]'));
    assert.equal(String(Buffer.from(line).subarray(col, end_col)), 'alow');
  });
});
