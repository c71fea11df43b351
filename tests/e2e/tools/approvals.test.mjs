// What an allowed or approved command gets of the sandbox, and no more.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { startHost, writeScript } from '../support/host.mjs';
import { needsSandbox, noLandlock } from '../support/machine.mjs';
import { landlockFlags, secret } from '../support/sandbox.mjs';
import { until } from '../support/wait.mjs';

const allowCommands = 'exec.allow = ["sh scripts/*", "rm", "find", "mkdir"]';

async function start(t, policy = [], options = {}) {
  const { scratch, agent } = await startHost(t, [allowCommands, ...policy], options);
  const bash = (command, args) => agent.call('bash', { command, ...args });
  return { scratch, agent, bash, script: (text) => writeScript(scratch, text) };
}

describe('a rule that asks about writes', needsSandbox, () => {
  const rewrite = 'echo changed >migrations/001.sql';

  test('asks about an allowed delete too, which then opens no other file', async (t) => {
    const policy = ['write.ask = "migrations/**"', 'delete.allow = "**"'];
    const { scratch, agent, bash, script } = await start(t, policy);
    for (const name of ['001.sql', '002.sql']) scratch.write(`migrations/${name}`, 'kept');
    const line = `rm -f migrations/002.sql; ${script(rewrite)}`;
    agent.willAnswer('deny', 'once');

    assertFailed(await bash(line), 'denied it');
    assert.ok(scratch.exists('migrations/002.sql'));
    assertFailed(await bash(line), 'denied it: write migrations/001.sql');
    assert.deepEqual(fs.readdirSync(scratch.path('migrations')), ['001.sql']);
    assert.deepEqual([scratch.read('migrations/001.sql'), agent.prompts.length], ['kept', 3]);
  });

  test('is not lifted by an allowed write of its folder', async (t) => {
    const policy = ['write.ask = "migrations/*"', 'write.allow = "**"'];
    const { scratch, agent, bash, script } = await start(t, policy);
    scratch.write('migrations/001.sql', 'kept');

    assertFailed(await bash(`mkdir -p migrations; ${script(rewrite)}`), 'denied it');
    assert.deepEqual([scratch.read('migrations/001.sql'), agent.prompts.length], ['kept', 1]);
  });

  test('is lifted for the approved file alone', async (t) => {
    const { scratch, agent, bash, script } = await start(t, ['write.ask = "migrations/**"']);
    scratch.write('migrations/001.sql', 'kept');
    agent.willAnswer('once');

    await bash(`cat migrations/001.sql >migrations/002.sql; ${script(rewrite)}`);
    assert.equal(scratch.read('migrations/001.sql'), 'kept');
    assert.equal(scratch.read('migrations/002.sql'), 'kept');
  });
});

describe('an approved path outside the project', needsSandbox, () => {
  for (const background of [false, true]) {
    test(`leaves what is beside it closed${background ? ', in the background' : ''}`, async (t) => {
      const { scratch, agent, bash, script } = await start(t);
      scratch.write('../outside/deep/notes.txt', secret);
      fs.symlinkSync('notes.txt', scratch.path('../outside/link'));
      const line = script(`cd ../outside; mkdir -p new/er; sleep 0.2
        cat notes.txt link deep/notes.txt >new/er/got; echo x >notes.txt; rm -rf deep link
        echo done >>new/er/got`);
      agent.willAnswer('once');

      await bash(line, { background, needs: { write: ['../outside/new/er'] } });
      const got = '../outside/new/er/got';
      await until('the command', () => scratch.exists(got) && scratch.read(got).includes('done'));
      assert.equal(scratch.read(got), 'done\n');
      for (const name of ['link', 'deep/notes.txt']) {
        assert.equal(scratch.read(`../outside/${name}`), secret);
      }
    });
  }

  test('is refused with no prompt among more files than can be closed', async (t) => {
    const { scratch, agent, bash } = await start(t);
    for (let i = 0; i < 10_000; i++) fs.writeFileSync(scratch.path(`../outside/${i}`), '');

    assertFailed(await bash('echo a >../outside/new'), 'limit of 10000', 'write or delete tool');
    assert.deepEqual(agent.prompts, []);
  });
});

describe('deleting by command', needsSandbox, () => {
  test('with find concerns only what is in the folder', async (t) => {
    const { scratch, agent, bash, script } = await start(t);
    for (const file of ['src/a.pyc', '../outside/b.pyc']) scratch.write(file, '');
    const peek = script('cat ../outside/notes.txt; touch ../beside; true');
    agent.willAnswer('once', 'once');

    const text = assertSucceeded(await bash(`find . -name '*.pyc' -delete && ${peek}`));
    assert.ok(!text.includes(secret) && !scratch.exists('../beside'));
    assertSucceeded(await bash("find ../outside -name '*.pyc' -delete"));
    assert.ok(!scratch.exists('src/a.pyc') && !scratch.exists('../outside/b.pyc'));
  });

  test('is refused with no prompt where it would stop halfway', async (t) => {
    const { scratch, agent, bash } = await start(t);
    for (const file of ['sub/a', 'sub/.env']) scratch.write(file, '');
    scratch.git(['init', 'src']);
    agent.willAnswer('once', 'once');

    assertFailed(await bash('rm -rf sub'), 'sub/.env', 'delete tool');
    assert.deepEqual([scratch.exists('sub/a'), agent.prompts], [true, []]);
    assertSucceeded(await agent.call('delete', { path: 'sub' }));
    assertSucceeded(await bash('rm -rf src'));
    assert.ok(!scratch.exists('sub') && !scratch.exists('src'));
  });
});

describe('a command', needsSandbox, () => {
  test('that leaves the sandbox is shown whole, or refused', async (t) => {
    const { scratch, agent, bash } = await start(t);
    const leave = (bytes) =>
      bash(`: ${'x'.repeat(bytes)}\ntouch left`, { needs: { unsandboxed: true } });

    assertFailed(await leave(20_000), '16384');
    assert.deepEqual(agent.prompts, []);
    assertFailed(await leave(15_000));
    assert.match(agent.prompts[0].message, /\n {4}: x{15000}\n {4}touch left\n/);
    assert.ok(!scratch.exists('left'));
  });

  test('is not told to ask for what a rule denies', async (t) => {
    const { scratch, bash, script } = await start(t);
    scratch.writeUserPolicy('read.deny = "notes.txt"');
    const refusal = async (file) => assertFailed(await bash(script(`cat ${file}`)), 'read.deny');
    assert.doesNotMatch(await refusal('src/notes.txt'), /needs/);
    const [needs] = /"needs": .*}/.exec(await refusal('.env'));
    assert.equal(needs, '"needs": {"real_dotenv": true}');
  });

  test("runs with npm's update check off", async (t) => {
    const { bash } = await start(t);
    assert.equal(assertSucceeded(await bash('echo $npm_config_update_notifier')), 'false\n');
  });
});

test("/tmp is the session's own to every tool", needsSandbox, async (t) => {
  const { agent, bash, script } = await start(t);
  const folder = `made-${process.pid}`;
  assertSucceeded(await bash(script(`cd /tmp; mkdir ${folder}; cd ${folder}; touch a; ln -s a b`)));
  agent.willAnswer(...Array(5).fill('once'));

  assert.match(assertSucceeded(await bash('ls /tmp')), new RegExp(folder));
  const found = await agent.call('glob', { path: '/tmp', pattern: '*/a' });
  assert.match(assertSucceeded(found), new RegExp(`${folder}/a`));
  assert.equal(assertSucceeded(await bash('ls', { cwd: `/tmp/${folder}` })), 'a\nb\n');
  assertFailed(await bash('echo ran', { cwd: `/tmp/${folder}/none` }), /^(?!.*ran\n).*No such/s);
  assertFailed(await agent.call('read', { path: `/tmp/${folder}/b` }), 'follow none');
});

test('the tools work on the landlock tier', { skip: noLandlock(3) }, async (t) => {
  const policy = ['write.allow = "**"', 'delete.allow = "**"'];
  const { scratch, agent, bash, script } = await start(t, policy, { args: landlockFlags });
  const call = async (name, args) => assertSucceeded(await agent.call(name, args));

  await call('write', { path: 'top', content: 'one\n' });
  await call('edit', { path: 'top', old_string: 'one', new_string: 'two' });
  assert.match(await call('read', { path: 'top' }), /two/);
  assert.match(await call('grep', { pattern: 'two|decoy' }), /^top:1:two\s*(\[.*)?$/s);
  assert.match(await call('glob', { pattern: '**/*.txt' }), /src\/notes/);
  assert.match(await call('list', { path: '.' }), /top/);
  assertSucceeded(await bash('cat top >src/copy && rm src/notes.txt'));
  assert.deepEqual([scratch.read('src/copy'), scratch.exists('src/notes.txt')], ['two\n', false]);
  assert.ok(!textOf(await bash(script('cat .env ../outside/notes.txt'))).includes(secret));
  assertSucceeded(await bash(script('echo kept >$TMPDIR/a')));
  assert.equal(assertSucceeded(await bash(script('cat $TMPDIR/a'))), 'kept\n');
  assert.match(textOf(await bash(script(`toolgate call builtin::read '{"path":"top"}'`))), /two/);
  assertSucceeded(await bash('sleep 60', { background: true }));
  assert.equal(assertSucceeded(await bash('echo a >beside-env && cat beside-env')), 'a\n');
  await call('delete', { path: 'top' });
  assert.deepEqual([scratch.exists('top'), agent.prompts], [false, []]);
});
