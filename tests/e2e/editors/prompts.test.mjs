// The language server's life cycle, and prompts in an editor.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Approver, boardFiles, openPrompts } from '../support/approver.mjs';
import { askingGate, Editor, hostileText, uriOf } from '../support/editor.mjs';
import { HookCaller } from '../support/hook.mjs';
import { Scratch } from '../support/scratch.mjs';
import { until } from '../support/wait.mjs';

const ask = 'window/showMessageRequest';
const rich = { initializationOptions: { prompts: 'rich' } };
const titlesOf = ({ params }) => params.actions.map(({ title }) => title);
const longLabel = `${'x'.repeat(5000)} the dangerous end`;

test('keeps to the life cycle, and answers a request that was cancelled', async (t) => {
  const editor = new Editor(new Scratch(t));
  await assert.rejects(editor.request('shutdown'), /initialize must come first/);
  const initializationOptions = { prompts: 'fancy' };
  await assert.rejects(editor.request('initialize', { initializationOptions }), /none of plain/);
  await editor.request('initialize', { capabilities: {} });
  await assert.rejects(editor.request('textDocument/rename', {}), /unknown method/);
  const cancelled = editor.request('textDocument/hover', {});
  editor.notify('$/cancelRequest', { id: 5 });
  assert.equal(await cancelled, null);

  await editor.request('shutdown', null);
  editor.notify('exit');
  assert.deepEqual(await once(editor.child, 'exit'), [0, null]);
});

test('lives through a bad body or an oversize one, and ends at a bad header', (t) => {
  const frame = (body) => `content-length:${body.length}\r\nContent-Type: x\r\n\r\n${body}`;
  const request = (id, pad) => `{"jsonrpc":"2.0","id":${id},"method":"initialize"${pad}}`;
  const bodies = ['{', request(1, `,"pad":"${'x'.repeat(64 << 20)}"`), request(2, '')];
  const input = `${bodies.map(frame).join('')}Content-Length: -1\r\n\r\n`;
  const { status, stdout, stderr } = new Scratch(t).run(['lsp'], { input });

  assert.match(stdout, /"id":null,"error".*"id":1,"error".*64 MiB.*"id":2,"result"/s);
  assert.match(stderr, /no valid Content-Length/);
  assert.equal(status, 1);
});

test('each action does what it says, and no other reply answers', async (t) => {
  const { scratch, mark, marksAfterControl } = await askingGate(t);
  const editor = await Editor.start(scratch);
  const answer = async (label, result) => {
    const call = mark(label);
    const prompt = await editor.next(ask);
    assert.deepEqual(titlesOf(prompt), ['Deny', 'Allow once', 'Allow for session', 'Always allow']);
    prompt.reply(result);
    return { call };
  };

  assertFailed(await (await answer('denied', { title: 'Deny' })).call);
  assertSucceeded(await (await answer('once', { title: 'Allow once' })).call);
  await answer('closed', null);
  await answer('made up', { title: 'once' });
  await editor.request('textDocument/hover', {});
  assert.equal(openPrompts(scratch).length, 2);
  assert.deepEqual(await marksAfterControl(), ['once', 'control']);

  assertSucceeded(await (await answer('always', { title: 'Always allow' })).call);
  assert.equal(scratch.grants().length, 1);
});

test('a dismissed prompt comes again for a retry', async (t) => {
  const { scratch, agent, mark } = await askingGate(t);
  const editor = await Editor.start(scratch);
  const abort = new AbortController();
  const first = agent.call('fixture__mark', { label: 'x' }, { signal: abort.signal });
  (await editor.next(ask)).reply(null);
  await editor.request('textDocument/hover', {});
  abort.abort();
  await assert.rejects(first);
  await until('the first call to end', () => scratch.log().length === 1);
  const [{ id }] = openPrompts(scratch);
  assert.equal(editor.all(ask).length, 1);

  const retry = mark('x');
  const again = await editor.next(ask);
  assert.deepEqual(openPrompts(scratch).map((prompt) => prompt.id), [id]);
  again.reply({ title: 'Allow once' });
  assertSucceeded(await retry);
});

test('Show all goes by what is left out, not by what a value looks like', async (t) => {
  const { scratch, agent, mark } = await askingGate(t);
  const editor = await Editor.start(scratch);
  mark('short… [9 more bytes]');
  assert.ok(!titlesOf(await editor.next(ask)).includes('Show all'));

  const edit = { label: 'x', old_string: '1\n2\n3\n4\n5', new_string: '1\n2\n3\n4\nfive' };
  agent.call('fixture__mark', edit).catch(() => {});
  assert.ok(titlesOf(await editor.next(ask)).includes('Show all'));
});

test('offers only the choices of the prompt, and a question about trust its own', async (t) => {
  const rule = 'rule = [{ tool = "mcp:fixture:mark", verdict = "ask", remember = false }]';
  const { scratch, mark } = await askingGate(t, rule);
  const editor = await Editor.start(scratch);
  mark('label');
  assert.deepEqual(titlesOf(await editor.next(ask)), ['Deny', 'Allow once']);

  scratch.write('toolgate.toml', `# edited\n${scratch.read('toolgate.toml')}`);
  const question = await editor.next(ask);
  assert.deepEqual(titlesOf(question), ['Deny', 'Trust']);
  question.reply({ title: 'Trust' });
  await until('trust', () => scratch.report(['trust', '--dry-run']).files[0].state === 'trusted');
});

test('escapes, overrides, links and HTML are plain text', async (t) => {
  const { scratch, mark } = await askingGate(t);
  const editor = await Editor.start(scratch);
  mark(`${hostileText} a && b < c (d)`);

  const { message } = (await editor.next(ask)).params;
  const shown = String.raw`\x1B[2J\u{202E}gnp.exe [docs]\x28command:workbench.action.quit) `;
  assert.ok(message.includes(`${shown}\\x3Cimg src=x> \\x26#x202e; a && b < c (d)`), message);
});

test('Show all opens the whole text as a private file, and asks again', async (t) => {
  const { scratch, mark } = await askingGate(t);
  const capabilities = { window: { showDocument: { support: true } } };
  const editor = await Editor.start(scratch, { capabilities });
  const call = mark(longLabel);
  const first = await editor.next(ask);
  assert.doesNotMatch(first.params.message, /dangerous end/);
  assert.equal(titlesOf(first).at(-1), 'Show all');

  first.reply({ title: 'Show all' });
  const shown = await editor.next('window/showDocument');
  const file = fileURLToPath(shown.params.uri);
  assert.ok(scratch.read(file).includes(longLabel));
  assert.equal(fs.statSync(file).mode & 0o077, 0);
  shown.reply({ success: true });
  (await editor.next(ask)).reply({ title: 'Allow once' });
  assertSucceeded(await call);
  await until('the file to go', () => !scratch.exists(file));
});

test('Show all puts the whole text into the message where no file can be shown', async (t) => {
  const { scratch, mark } = await askingGate(t);
  const editor = await Editor.start(scratch);
  mark(longLabel);
  (await editor.next(ask)).reply({ title: 'Show all' });

  const again = await editor.next(ask);
  assert.ok(again.params.message.includes(longLabel));
  assert.equal(titlesOf(again).at(-1), 'Always allow');
});

test('a prompt that is answered elsewhere is cancelled, and a late answer is void', async (t) => {
  const { scratch, mark, marksAfterControl } = await askingGate(t);
  const editor = await Editor.start(scratch);
  const other = await Approver.start(scratch);
  const call = mark('label');
  const prompt = await editor.next(ask);
  other.answer(await other.next(), 'deny');

  assert.deepEqual((await editor.next('$/cancelRequest')).params, { id: prompt.id });
  prompt.reply({ title: 'Allow once' });
  assertFailed(await call);
  assert.deepEqual(await marksAfterControl(), ['control']);
});

test('prompts follow the workspace folders', async (t) => {
  const { scratch, mark } = await askingGate(t);
  const elsewhere = scratch.path('../pröject two');
  scratch.makeFolder(elsewhere);
  const editor = await Editor.start(scratch, { folders: [elsewhere] });
  const change = (added, removed) => {
    const named = (folders) => folders.map((folder) => ({ uri: uriOf(folder), name: 'folder' }));
    const event = { added: named(added), removed: named(removed) };
    editor.notify('workspace/didChangeWorkspaceFolders', { event });
    return editor.request('textDocument/hover', {});
  };
  const other = await Approver.start(scratch);
  const call = mark('label');
  await other.next();
  await change([], [elsewhere]);
  assert.deepEqual(editor.all(ask), []);

  await change([scratch.project], []);
  await editor.next(ask);
  await change([], [scratch.project]);
  await editor.next('$/cancelRequest');
  await change([scratch.project], []);
  const prompt = await editor.next(ask);
  await change([elsewhere], []);
  prompt.reply({ title: 'Allow once' });
  assertSucceeded(await call);
  assert.equal(editor.all(ask).length, 2);
});

test('a rich client gets every choice and the whole text, and can add a note', async (t) => {
  const { scratch, mark, marksAfterControl } = await askingGate(t);
  const editor = await Editor.start(scratch, rich);
  const call = mark(longLabel);
  const { params, reply } = await editor.next('toolgate/prompt');
  assert.equal(params.identity, 'mcp:fixture:mark');
  assert.ok(params.wholeText.includes(longLabel));
  assert.ok(params.choices.some(({ word }) => word === 'session-server'));
  reply({ decision: 'deny', note: 'try a shorter one' });
  assertFailed(await call, 'try a shorter one');

  mark('not offered');
  (await editor.next('toolgate/prompt')).reply({ decision: 'trust' });
  assert.match((await editor.next('window/showMessage')).params.message, /not taken/);
  assert.deepEqual(await marksAfterControl(), ['control']);
});

test('calls wait for an editor that reloads, but not for one that is long gone', async (t) => {
  const { scratch, mark, marksAfterControl } = await askingGate(t);
  const end = async ({ child }) => (child.stdin.end(), once(child, 'exit'));
  const first = await Editor.start(scratch);
  const calls = [mark('before')];
  await first.next(ask);
  await end(first);
  calls.push(mark('meanwhile'));
  await sleep(6000); // Longer than a call waits for any other approver.

  const second = await Editor.start(scratch);
  for (const call of calls) {
    (await second.next(ask)).reply({ title: 'Allow once' });
    assertSucceeded(await call);
  }
  await end(second);
  const then = new Date(Date.now() - 62_000);
  for (const name of boardFiles(scratch, 'approver')) {
    fs.utimesSync(path.join(scratch.state, 'prompts', name), then, then);
  }
  assertFailed(await mark('later'), 'nobody could be asked');
  assert.deepEqual(await marksAfterControl(), ['before', 'meanwhile', 'control']);
});

test('a prompt tells whether a call waits, and a late answer says where it went', async (t) => {
  const { scratch, agent, mark, marksAfterControl } = await askingGate(t);
  const editor = await Editor.start(scratch, rich);
  async function nextPrompt({ hasEnded }) {
    const prompt = await editor.next('toolgate/prompt');
    assert.equal(prompt.params.hasEnded, hasEnded);
    return prompt;
  }
  for (let round = 0; round < 2; round++) {
    const abort = new AbortController();
    const call = agent.call('fixture__mark', { label: 'x' }, { signal: abort.signal });
    const { id } = await nextPrompt({ hasEnded: false });
    abort.abort();
    await assert.rejects(call);
    const ended = await nextPrompt({ hasEnded: true });
    assert.equal(editor.all('$/cancelRequest').at(-1).params.id, id);
    if (round === 1) ended.reply({ decision: 'once' });
  }
  assert.match((await editor.next('window/showMessage')).params.message, /kept for a retry/);
  assert.deepEqual(await marksAfterControl(), ['control']);
  assertSucceeded(await mark('x'));
});

test('a plain message names its project among several, and a call that has ended', async (t) => {
  const { scratch, mark } = await askingGate(t);
  assertFailed(await mark('refused'));
  const editor = await Editor.start(scratch, { folders: [scratch.project, scratch.home] });
  const [place, remark] = (await editor.next(ask)).params.message.split('\n');
  assert.equal(place, `In ${scratch.project}:`);
  assert.match(remark, /This call has ended/);
});

test('a prompt has a subject: the command, the files, or else the arguments', async (t) => {
  const { scratch, mark } = await askingGate(t, 'exec.default = "ask"', 'read.ask = "a.txt"');
  const editor = await Editor.start(scratch, rich);
  const hook = new HookCaller(scratch, 'opencode');
  for (const [call, ...expected] of [
    [() => hook.shell('make a &&\nmake b'), 'make a &&\\nmake b', true],
    [() => hook.call('read', { filePath: scratch.path('a.txt') }), 'a.txt', false],
    [() => mark('\u202eone'), 'label: \\u{202E}one', false],
  ]) {
    const result = call();
    const { params, reply } = await editor.next('toolgate/prompt');
    reply({ decision: 'deny' });
    await result;
    assert.deepEqual([params.subject, params.isCommand], expected);
  }
});
