// An undo among other people's work, within its limits, and what it shows.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Agent, assertSucceeded } from '../support/agent.mjs';
import { Approver } from '../support/approver.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Terminal } from '../support/terminal.mjs';
import { UndoScratch } from '../support/undo.mjs';
import { until } from '../support/wait.mjs';

const read = (scratch, ...files) => files.map((file) => scratch.exists(file) && scratch.read(file));

describe('undo', needsSandbox, () => {
  test('lists its steps, shows one, and is a step itself', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('a', 'one\n');
    scratch.write('b', 'two\n');
    scratch.shell('echo uno >a; rm b; echo three >c');
    scratch.shell('echo later >a');

    const [, { time, session, ...step }] = scratch.steps();
    assert.deepEqual(step, {
      id: '1',
      identity: 'host::run',
      summary: "bash -c 'echo uno >a; rm b; echo three >c'",
      complete: true,
      changes: [
        { path: 'a', kind: 'modified' },
        { path: 'b', kind: 'deleted' },
        { path: 'c', kind: 'added' },
      ],
    });
    assert.ok(Date.parse(time) <= Date.now() && session);
    assert.match(scratch.output(['undo', '--diff', '1']), /modified a\n- one\n\+ uno\n/);
    assert.match(scratch.output(['undo', '--dry-run', '1']), /restore {2}b\n {2}remove {3}c/);
    assert.equal(scratch.run(['undo', '1']).status, 2); // There is nobody to ask.

    scratch.undo('1', '--', 'b');
    assert.deepEqual(read(scratch, 'a', 'b', 'c'), ['later\n', 'two\n', 'three\n']);
    scratch.undo();
    assert.ok(!scratch.exists('b'));
    assert.match(scratch.run(['undo', '99']).stderr, /no step "99"/);
  });

  test('asks on a terminal', async (t) => {
    const scratch = new UndoScratch(t);
    scratch.shell('touch made');
    const terminal = new Terminal(scratch, ['undo']);
    await terminal.untilShown(/remove +made[^]*Undo this\?/);
    assert.ok(scratch.exists('made'));
    terminal.type('yes');
    await terminal.untilShown(/Undone/);
    assert.ok(!scratch.exists('made'));
  });

  test('changes nothing if you have edited a file since, and --force keeps your version', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('a', 'first');
    scratch.shell('echo agent >a; touch b');
    scratch.write('a', 'mine');

    const { status, stdout } = scratch.run(['undo', '--yes']);
    assert.equal(status, 1);
    assert.match(stdout, /changed these since:\n {2}a\n/);
    assert.deepEqual(read(scratch, 'a', 'b'), ['mine', '']);
    scratch.undo('--force');
    assert.deepEqual(read(scratch, 'a', 'b'), ['first', false]);
    scratch.undo();
    assert.deepEqual(read(scratch, 'a', 'b'), ['mine', '']);
  });

  test('keeps what you did between two steps', (t) => {
    const scratch = new UndoScratch(t);
    scratch.shell('mkdir new; echo 1 >new/a; echo 1 >b');
    scratch.write('new/mine', 'mine');
    scratch.write('b', 'mine');
    scratch.shell('echo 2 >new/a; echo 2 >b');

    assert.equal(scratch.run(['undo', '--yes', '1']).status, 1);
    scratch.undo();
    scratch.undo('1', '--', 'new');

    assert.deepEqual(read(scratch, 'new/a', 'new/mine', 'b'), [false, 'mine', 'mine']);
  });

  test('sees what you, or another session, changed while its command ran', async (t) => {
    const scratch = new UndoScratch(t);
    const line = `echo agent | tee a >b; python3 -c "import os, time
while not os.path.exists('go'): time.sleep(0.05)"`;
    const exit = once(scratch.start(['run', '--', 'bash', '-c', line]), 'exit');
    await until('its change', () => scratch.lines('b').length > 0);
    scratch.shell('echo other >>b');
    await sleep(1500); // A pause tells the supervisor that the files are done with.
    fs.appendFileSync(scratch.path('a'), 'mine');
    scratch.write('go', '');
    await exit;

    const { session } = scratch.steps().find(({ id }) => id === '1');
    const { status, stdout } = scratch.run(['undo', '--yes', '--session', session]);

    assert.equal(status, 1);
    assert.match(stdout, /changed these since:\n {2}a\n {2}b\n/);
  });

  test("leaves git's objects that your own commit uses, and sees through a stash", (t) => {
    const scratch = new UndoScratch(t);
    scratch.git(['commit', '--allow-empty', '-m', 'Begin']);
    scratch.shell('echo work >new; git add new');
    scratch.git(['stash']);
    scratch.git(['stash', 'pop', '--index']);
    scratch.git(['commit', '-m', 'Mine']);

    scratch.undo();

    assert.ok(!scratch.exists('new'));
    assert.equal(scratch.git(['show', 'HEAD:new']), 'work\n');
  });

  test('goes file by file', (t) => {
    const scratch = new UndoScratch(t);
    scratch.shell('touch a b');
    for (const file of ['a', 'b']) scratch.undo('--', file);
    assert.deepEqual(read(scratch, 'a', 'b'), [false, false]);
    assert.equal(scratch.run(['undo', '--yes', '--', 'c']).status, 1);
  });

  test('takes back two sessions apart', async (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('both', '');
    const [one, two] = [await Agent.connect(scratch), await Agent.connect(scratch)];
    const bash = async (agent, command) => assertSucceeded(await agent.call('bash', { command }));
    for (const round of [1, 2])
      await Promise.all([bash(one, `echo ${round} >>a`), bash(two, `echo ${round} >>b`)]);
    await bash(one, 'echo one >>both');
    await bash(two, 'echo two >>both');

    scratch.undo('--session');
    assert.deepEqual(read(scratch, 'a', 'b', 'both'), ['1\n2\n', false, 'one\n']);
    scratch.undo('--session');
    assert.deepEqual(read(scratch, 'a', 'both'), [false, '']);
  });

  test('shows nothing of a denied file, nor a copy of its secret', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('sub/.env', 'DB_PASSWORD=decoy-0815-value');
    scratch.shell('echo API_KEY=decoy-4711-value >.env; echo "seen decoy-0815-value" >copy');
    const shown = scratch.output(['undo', '--diff']).split('\n').slice(1).join('\n');
    assert.match(shown, /added .env\n.*not shown[^]*seen \[masked\]/);
    assert.doesNotMatch(shown, /decoy/);
  });

  test('follows no link that has taken the place of a folder', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('sub/a', 'mine');
    scratch.write('../outside/a', 'outside');
    scratch.shell('rm -r sub; ln -s ../outside sub');
    scratch.undo('--', 'sub/a/..');
    assert.deepEqual(read(scratch, 'sub/a', '../outside/a'), ['mine', 'outside']);
  });
});

describe('the store', needsSandbox, () => {
  const megabyte = 'x'.repeat(2 ** 20);

  test('lets its oldest steps go, by size and by age, or keeps none', async (t) => {
    const scratch = new UndoScratch(t, { policy: ['undo.size = "3MiB"'] });
    for (const name of ['a', 'b', 'c']) {
      scratch.write(name, megabyte);
      scratch.shell(`rm ${name}`);
    }
    const ids = () => scratch.steps().map(({ id }) => id);
    assert.deepEqual(ids(), ['3', '2']);
    scratch.writeUserPolicy('undo.keep = "50ms"');
    await sleep(60);
    scratch.shell('touch d');
    assert.deepEqual(ids(), ['4']);
    scratch.writeUserPolicy('undo = { enabled = false, keep = "30d" }');
    scratch.shell('touch e');
    assert.deepEqual(ids(), ['4']);
  });

  test('asks before it loses what is too large, unless that is rebuilt anyway', async (t) => {
    const scratch = new UndoScratch(t, { policy: ['undo.size = "512KiB"'] });
    for (const file of ['big', 'node_modules/big']) scratch.write(file, megabyte);
    const agent = await Agent.connect(scratch, { capabilities: {} });

    const { stderr } = scratch.run(['run', '--', 'rm', 'big', 'node_modules/big']);
    assert.match(stderr, /cannot be kept for undo/);
    assert.ok((await agent.call('delete', { path: 'big' })).isError);
    assert.ok(scratch.exists('big') && !scratch.exists('node_modules/big'));
    assert.equal(scratch.steps()[0].complete, false);

    const approver = await Approver.start(scratch);
    const removal = agent.call('bash', { command: 'rm big; touch small' });
    const isOfRemoval = (prompt) => prompt.arguments.line?.includes('touch small');
    approver.answer(await until('its prompt', () => approver.prompts.find(isOfRemoval)), 'once');
    assertSucceeded(await removal);
    const { status, stdout } = scratch.run(['undo', '--yes']);
    assert.equal(status, 1);
    assert.match(stdout, /not kept, and stay as they are:\n {2}big/);
    assert.deepEqual(read(scratch, 'big', 'small'), [false, false]);
  });

  test('keeps a deleted file with no copy, and never shares one that lives', (t) => {
    const scratch = new UndoScratch(t);
    for (const file of ['gone', 'moved']) scratch.write(file, file);
    const { ino } = fs.statSync(scratch.path('gone'));
    scratch.shell('rm gone; mv moved here');
    assert.match(scratch.execute(['find', scratch.state, '-inum', `${ino}`]).stdout, /undo/);
    assert.equal(fs.statSync(scratch.path('here')).nlink, 1);
  });
});
