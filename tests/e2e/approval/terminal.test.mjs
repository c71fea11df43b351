// `toolgate approve` on a real terminal.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { answerLater, openPrompts } from '../support/approver.mjs';
import { startHost } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { processesOf } from '../support/processes.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

const headless = { capabilities: {} };

async function openApprove(scratch) {
  const terminal = new Terminal(scratch, ['approve']);
  await terminal.untilShown(/No prompt waits/);
  return terminal;
}

function processOfApprove(scratch) {
  return processesOf(scratch).find(({ command }) => command === `${scratch.binary} approve`).id;
}

async function start(t) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(server.declaration);
  const agent = await Agent.connect(scratch, headless);
  const terminal = await openApprove(scratch);
  return {
    scratch,
    server,
    terminal,
    mark: (label, options) => agent.call('fixture__mark', { label }, options),
    // The keys show once they count.
    untilAsked: (label) => terminal.untilShown(new RegExp(`label: ${label}[^]*\\[o\\] once`)),
  };
}

describe('toolgate approve', () => {
  test('allows, denies and passes a note on, each with one key', async (t) => {
    const { scratch, server, terminal, mark, untilAsked } = await start(t);
    const calls = [mark('first')];
    await untilAsked('first');
    calls.push(mark('second'));
    await terminal.untilShown(/1 more waiting/);
    assert.ok(terminal.screen().includes(scratch.project));
    terminal.press('o');
    await untilAsked('second');
    terminal.press('d');
    assertSucceeded(await calls[0]);
    assertFailed(await calls[1], 'denied it');

    const third = mark('third');
    await untilAsked('third');
    terminal.press('n');
    await terminal.untilShown(/Note: _/);
    terminal.press('-l', 'ask Zoé');
    terminal.press('BSpace');
    terminal.type('e first');
    assertFailed(await third, 'note: ask Zoe first');
    assert.deepEqual(server.marks(), ['first']);
  });

  test('offers wider scopes', async (t) => {
    const { scratch, terminal, mark, untilAsked } = await start(t);
    const call = mark('one');
    await untilAsked('one');
    terminal.press(/\[(\d)\] always-server/.exec(terminal.screen())[1]);
    assertSucceeded(await call);
    assert.ok(scratch.grants().length > 1);
  });

  test('ignores keys typed ahead, pasted, or meant for the prompt before', async (t) => {
    const { scratch, server, terminal, mark, untilAsked } = await start(t);
    terminal.press('o');
    const calls = [mark('first')];
    await untilAsked('first');
    calls.push(mark('second'));
    await terminal.untilShown(/1 more waiting/);
    terminal.press('-l', 'also');
    terminal.press('v');
    await terminal.untilShown(/\[v\] summary/);

    // While it is stopped, the prompt is replaced and a key arrives.
    const id = processOfApprove(scratch);
    process.kill(id, 'SIGSTOP');
    const first = openPrompts(scratch).find((prompt) => prompt.arguments.label === 'first');
    answerLater(scratch, first, 'deny');
    terminal.press('o');
    process.kill(id, 'SIGCONT');
    await untilAsked('second');
    assert.match(terminal.screen(), /answered elsewhere/);
    terminal.press('d');
    for (const call of calls) assertFailed(await call, 'denied it');
    assert.deepEqual(server.marks(), []);
  });

  test('keeps the rest of a note from answering the next prompt', async (t) => {
    const { scratch, server, terminal, mark, untilAsked } = await start(t);
    const calls = [mark('first')];
    await untilAsked('first');
    calls.push(mark('second'));
    await terminal.untilShown(/1 more waiting/);
    terminal.press('n');
    await terminal.untilShown(/Note: _/);
    const first = openPrompts(scratch).find((prompt) => prompt.arguments.label === 'first');
    answerLater(scratch, first, 'deny');
    await terminal.untilShown(/answered elsewhere/);
    await sleep(700); // Enough for a new prompt to take keys.
    terminal.press('o');
    await terminal.untilShown(/Note: o_/);
    terminal.press('Enter');
    await untilAsked('second');
    terminal.press('d');
    for (const call of calls) assertFailed(await call, 'denied it');
    assert.deepEqual(server.marks(), []);
  });

  test('tells a call that has ended from those that wait, which come first', async (t) => {
    const { server, terminal, mark, untilAsked } = await start(t);
    const abort = new AbortController();
    const cancelled = mark('cancelled', { signal: abort.signal });
    await untilAsked('cancelled');
    abort.abort();
    await assert.rejects(cancelled);
    await terminal.untilShown(/This call has ended/);

    const call = mark('live');
    await untilAsked('live');
    assert.match(terminal.screen(), /project {2}\(1 more, for a retry\)/);
    terminal.press('o');
    assertSucceeded(await call);
    await untilAsked('cancelled');
    terminal.press('o');
    await terminal.untilShown(/once, kept for a retry/);
    assert.deepEqual(server.marks(), ['live']);
  });

  test('shows escapes as text, and the whole of a value that was cut', async (t) => {
    const { server, terminal, mark, untilAsked } = await start(t);
    const tricks = '\x1b[2J\x1b]0;title\x07\u202e[a](command:b)<b>c</b>';
    const call = mark(`start${tricks}${'x'.repeat(20_000)}\nthe dangerous end`);
    await untilAsked('start');
    assert.ok(terminal.screen().includes('\\x1B[2J\\x1B]0;title\\x07\\u{202E}[a](command:b)<b>c'));
    assert.doesNotMatch(terminal.screen(), /dangerous/);

    terminal.press('v');
    await terminal.untilShown(/more below[^]*\[v\] summary/);
    terminal.press('G');
    await terminal.untilShown(/\| the dangerous end/);
    terminal.press('q');
    assert.equal(await terminal.exitStatus(), 0);
    assertFailed(await call, 'toolgate approve');
    assert.deepEqual(server.marks(), []);
  });

  test('shows a coloured diff of the file', needsSandbox, async (t) => {
    const { scratch, agent } = await startHost(t, ['write.ask = "src"'], headless);
    const terminal = await openApprove(scratch);
    const call = agent.call('write', { path: 'src/notes.txt', content: 'second\nthird\n' });
    await terminal.untilShown(/\[o\] once/);
    const screen = terminal.screen('-e').replaceAll('\x1b', '^');
    assert.match(screen, /\^\[31m +- first[^]*\^\[32m +\+ second/);
    assert.equal(scratch.read('src/notes.txt'), 'first\n');
    terminal.press('o');
    assertSucceeded(await call);
    assert.equal(scratch.read('src/notes.txt'), 'second\nthird\n');
  });

  test('says that a write replaces a file which it cannot show', needsSandbox, async (t) => {
    const { scratch, agent } = await startHost(t, ['write.ask = "src"'], headless);
    scratch.write('src/logo.bin', 'a\0b');
    const terminal = await openApprove(scratch);
    const call = agent.call('write', { path: 'src/logo.bin', content: 'new' });
    await terminal.untilShown(/existing file of 3 bytes, not shown\.\s+\+ new[^]*\[o\] once/);
    terminal.press('d');
    assertFailed(await call);
  });

  test('restores the terminal however it ends', async (t) => {
    const scratch = new Scratch(t);
    const terminal = await Terminal.withShell(scratch);
    const script = 'a=$(stty -g); "$1" approve; s=$?; [ $a = $(stty -g) ] && echo same $s';
    scratch.write('try.sh', script);
    const terminate = () => process.kill(processOfApprove(scratch));
    for (const [end, status] of [
      [() => terminal.press('q'), 0],
      [() => terminal.press('C-c'), 130],
      [terminate, 143],
    ]) {
      terminal.type('sh try.sh $TOOLGATE');
      await terminal.untilShown(/No prompt waits/);
      end();
      await terminal.untilShown(new RegExp(`same ${status}`));
      await until('the first screen', () => !terminal.screen().includes('No prompt waits'));
    }
  });

  test('without a terminal points to --json', (t) => {
    const { status, stderr } = new Scratch(t).run(['approve']);
    assert.equal(status, 2);
    assert.match(stderr, /needs a terminal.*--json/);
  });
});
