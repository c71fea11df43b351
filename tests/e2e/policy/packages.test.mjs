// A folder's own toolgate.toml holds for that folder, wherever the session starts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { HookCaller } from '../support/hook.mjs';
import { allowScripts, startHost, writeScript } from '../support/host.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { guardedProject, inside, secret } from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const ownFile = 'packages/api/toolgate.toml';

function addPackages(scratch, ...policy) {
  scratch.write('packages/api/keys/key.txt', secret);
  scratch.write('packages/api/src/main.c', 'api\n');
  scratch.write('packages/web/keys/key.txt', 'open\n');
  if (policy.length > 0) scratch.write(ownFile, policy.join('\n'));
}

const verdictIn = (scratch, cwd, ...call) =>
  JSON.parse(scratch.run(['check', '--json', ...call], { cwd }).stdout).verdict;

test('its asks and denies hold for its folder alone, and its allows do not', (t) => {
  const scratch = guardedProject(t, { policy: ['write.allow = "**"', 'exec.allow = "npm"'] });
  addPackages(
    scratch,
    'read.deny = "keys"',
    'write.ask = "src/*.c"',
    'delete.allow = "**"',
    'exec.deny = "npm publish"',
    'net.deny = "closed.test"',
  );
  for (const [expected, ...call] of [
    ['deny', '--read', 'packages/api/keys/key.txt'],
    ['allow', '--read', 'packages/web/keys/key.txt'],
    ['ask', '--write', 'packages/api/src/main.c'],
    ['allow', '--write', 'packages/api/README.md'],
    ['ask', '--delete', 'packages/api/src/main.c'],
    ['deny', '--exec', 'cd packages/api && npm publish'],
    ['allow', '--exec', 'cd packages/web && npm publish'],
    ['deny', '--exec', 'cd packages/api && curl https://closed.test'],
    ['deny', '--exec', 'cat packages/*/keys/key.txt'],
  ])
    assert.equal(verdictIn(scratch, '.', ...call), expected, call.join(' '));

  const key = scratch.path('packages/api/keys/key.txt');
  fs.symlinkSync(key, scratch.path('link'));
  assert.equal(verdictIn(scratch, '.', '--read', 'link'), 'deny');
  for (const cwd of ['packages/web', '../home', '../outside'])
    assert.equal(verdictIn(scratch, cwd, '--read', key), 'deny', cwd);
});

test('its default holds, with the exceptions that a session in it would have', (t) => {
  const scratch = guardedProject(t, { policy: ['delete.allow = "*.log"'] });
  addPackages(scratch, 'delete.default = "deny"');
  assert.equal(verdictIn(scratch, '.', '--delete', 'packages/api/src/main.c'), 'deny');
  assert.equal(verdictIn(scratch, '.', '--delete', 'packages/api/old.log'), 'allow');
  assert.equal(verdictIn(scratch, '.', '--delete', 'packages/web/keys/key.txt'), 'ask');
});

test('a broken one closes its folder, and a trusted one outlasts its deletion', (t) => {
  const scratch = guardedProject(t);
  addPackages(scratch, 'read.denny = "keys"');
  const { stdout } = scratch.run(['check', '--read', 'packages/api/src/main.c']);
  assert.match(stdout, /^deny.*packages\/api\/toolgate.toml:1:6: unknown key/s);
  assert.match(scratch.run(['lint']).stderr, /packages\/api\/toolgate.toml:1:6/);

  scratch.write(ownFile, 'read.deny = "keys"');
  scratch.output(['trust'], { cwd: 'packages/api' });
  scratch.remove(ownFile);
  assert.equal(verdictIn(scratch, '.', '--read', 'packages/api/keys/key.txt'), 'deny');
  assert.equal(verdictIn(scratch, '.', '--read', 'packages/api/src/main.c'), 'allow');
});

test("it holds for an agent's own tools", async (t) => {
  const scratch = guardedProject(t);
  addPackages(scratch, 'read.deny = "keys"', 'exec.ask = "make"');
  const hook = new HookCaller(scratch, 'claude');
  const read = async (file) => (await hook.call('Read', { file_path: scratch.path(file) })).says;
  assert.equal(await read('packages/api/keys/key.txt'), 'deny');
  assert.equal(await read('packages/web/keys/key.txt'), 'allow');
  assert.equal(await hook.says('make', { cwd: scratch.path('packages/api') }), 'ask');
  assert.equal(await hook.says('make'), 'nothing');
});

for (const user of users) {
  test(`the sandbox holds it despite a remembered walk, for ${user.name}`, user, async (t) => {
    const scratch = guardedProject(t, { user });
    addPackages(scratch);
    const shown = () => inside(scratch, 'cat packages/*/keys/key.txt').stdout;
    const cache = `${scratch.state}/cache`;
    const walks = () => fs.readdirSync(cache).map((name) => scratch.read(`${cache}/${name}`));
    const untilRemembered = () =>
      until('the walk to be stored', () => shown() && walks().join().includes('api/keys'));

    await untilRemembered();
    assert.equal(shown(), `${secret}open\n`);
    scratch.write(ownFile, 'read.deny = "key.txt"');
    assert.equal(shown(), 'open\n');
    await untilRemembered();
    fs.writeFileSync(scratch.path(ownFile), 'read.deny = "other"');
    assert.equal(shown(), `${secret}open\n`);
    fs.writeFileSync(scratch.path(ownFile), 'read.deny = "."');
    assert.equal(shown(), 'open\n');
  });
}

describe('in a running session', needsSandbox, () => {
  test('the built-in tools keep to one that appears', async (t) => {
    const { scratch, agent } = await startHost(t, [allowScripts]);
    addPackages(scratch);
    const command = writeScript(scratch, 'cat packages/*/keys/key.txt; true');
    const calls = [
      ['bash', { command }],
      ['grep', { pattern: '.' }],
      ['grep', { pattern: '.', path: 'packages/api/keys' }],
    ];
    for (const call of calls) assert.match(assertSucceeded(await agent.call(...call)), /decoy/);
    scratch.write(ownFile, 'read.deny = "key.txt"');
    for (const call of calls)
      assert.doesNotMatch(assertSucceeded(await agent.call(...call)), /decoy/);
    assertFailed(await agent.call('read', { path: 'packages/api/keys/key.txt' }), `${ownFile}:1`);
  });

  test("an edit in place holds for a server's next call", async (t) => {
    const scratch = guardedProject(t);
    addPackages(scratch, 'read.deny = "other"');
    scratch.writeUserPolicy('tools.allow = "mcp:*"', new FixtureServer(scratch).declaration);
    const agent = await Agent.connect(scratch);
    const shown = async () =>
      assertSucceeded(await agent.call('fixture__shell', { line: 'cat packages/*/keys/key.txt' }));
    assert.match(await shown(), /decoy/);
    fs.appendFileSync(scratch.path(ownFile), '\nwrite.deny = "keys"');
    fs.writeFileSync(scratch.path(ownFile), 'read.deny = "keys"');
    assert.doesNotMatch(await shown(), /decoy/);
    assert.match(await shown(), /open/);
  });
});
