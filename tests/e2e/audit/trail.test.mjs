// The audit trail, and `log`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { testEachSource, toolsRule, trustWith } from '../support/sources.mjs';
import { until } from '../support/wait.mjs';
import { callLine, Wire } from '../support/wire.mjs';

const auditFolder = (scratch) => path.join(scratch.state, 'audit');
const auditFiles = (scratch) =>
  fs.readdirSync(auditFolder(scratch)).map((name) => path.join(auditFolder(scratch), name));

async function start(t) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(
    toolsRule('allow', 'mcp:fixture'),
    toolsRule('deny', 'mcp:fixture:die'),
    server.declaration,
  );
  return { scratch, server, wire: await Wire.connect(scratch) };
}

// The audit file of a finished session that made three calls.
async function finishedTrail(t) {
  const { scratch, wire } = await start(t);
  for (const label of ['one', 'two', 'three']) await wire.call('fixture__mark', { label });
  await wire.close();
  scratch.output(['log', '--verify']);
  return { scratch, file: auditFiles(scratch)[0] };
}

describe('invariant 12: a call is recorded before it runs', () => {
  testEachSource('while no record can be written, no call runs', async (source) => {
    const { scratch, subject } = source;
    trustWith(source, toolsRule('allow', subject));
    fs.rmSync(auditFolder(scratch), { recursive: true, force: true });
    scratch.write(auditFolder(scratch), 'a file where the folder should be');
    const wire = await Wire.connect(scratch);
    assertFailed((await wire.call(...subject.with('unrecorded'))).result, /audit|record/i);
    await wire.close();

    scratch.remove(auditFolder(scratch));
    scratch.output(['call', subject.identity, JSON.stringify(subject.args('recorded'))]);
    assert.deepEqual(source.marks(), ['recorded']);
    assert.deepEqual(
      scratch.log().map((call) => call.arguments),
      [subject.args('recorded')],
    );
  });

  test('a full disk refuses calls, gets no file for each, and breaks no chain', async (t) => {
    const { scratch, server, wire } = await start(t);
    const mark = async (label) => (await wire.call('fixture__mark', { label })).result;
    const limitFiles = (size) =>
      scratch.execute(['prlimit', `--pid=${wire.process.pid}`, `--fsize=${size}:`]);
    assertSucceeded(await mark('before'));
    limitFiles(100);
    for (let call = 0; call < 10; call += 1) assertFailed(await mark('unrecorded'), 'audit trail');
    limitFiles('unlimited');
    assertSucceeded(await mark('after'));
    await wire.close();

    assert.deepEqual(server.marks(), ['before', 'after']);
    assert.equal(auditFiles(scratch).length, 2);
    assert.deepEqual(scratch.report(['log', '--verify']).problems, []);
    assert.deepEqual(
      scratch.log().map((call) => call.arguments.label),
      ['before', 'after'],
    );
  });

  test('of calls that come together, none runs or is on record unless all fit', async (t) => {
    const { scratch, server, wire } = await start(t);
    await wire.call('fixture__mark', { label: 'before' });
    await until('its end to be recorded', () => scratch.log()[0].outcome === 'ok');
    const room = fs.statSync(auditFiles(scratch)[0]).size + 1500;
    scratch.execute(['prlimit', `--pid=${wire.process.pid}`, `--fsize=${room}:`]);
    const ids = Array.from({ length: 10 }, (_, index) => 100 + index);
    const lines = ids.map((id) => `${callLine(id, 'fixture__mark', `{"label":${id}}`)}\n`);
    wire.process.stdin.write(lines.join(''));
    for (const id of ids) {
      assertFailed((await wire.next((reply) => reply.id === id)).result, 'audit trail');
    }
    await wire.close();

    assert.deepEqual(server.marks(), ['before']);
    assert.deepEqual(scratch.report(['log', '--verify']).problems, []);
    const recorded = scratch.log().filter(({ outcome }) => outcome !== 'refused');
    assert.deepEqual(
      recorded.map((call) => call.arguments.label),
      ['before'],
    );
  });

  test('a call that was running when the gate was killed is on record', async (t) => {
    const { scratch, server, wire } = await start(t);
    wire.sendLine(callLine(1, 'fixture__hang', '{}'));
    await until('the call to arrive', () => server.received('tools/call')[0]);
    wire.process.kill('SIGKILL');

    const calls = scratch.log().map(({ identity, outcome }) => [identity, outcome]);
    assert.deepEqual(calls, [['mcp:fixture:hang', 'started']]);
  });
});

test('`log --json` has one object for each call, with its verdict and outcome', async (t) => {
  const { scratch, wire } = await start(t);
  await wire.call('fixture__mark', { label: 'one' });
  await wire.call('fixture__fail');
  await wire.call('fixture__die');
  wire.sendLine(callLine(1, 'fixture__hang', '{}'));
  await until('the call to start', () => scratch.log().length === 4);
  wire.send({ method: 'notifications/cancelled', params: { requestId: 1 } });
  await wire.close();

  const log = scratch.log();
  assert.deepEqual(
    log.map(({ identity, verdict, outcome }) => [identity, verdict, outcome]),
    [
      ['mcp:fixture:mark', 'allow', 'ok'],
      ['mcp:fixture:fail', 'allow', 'error'],
      ['mcp:fixture:die', 'deny', 'refused'],
      ['mcp:fixture:hang', 'allow', 'cancelled'],
    ],
  );
  assert.deepEqual(log[0].arguments, { label: 'one' });
  assert.ok(Date.parse(log[0].time) > 0);
  assert.match(log[2].effects[0].rule, /toolgate\.toml:2$/);
  assert.match(scratch.output(['log']), /mcp:fixture:die/);
});

test('gates that run at once each keep a chain of their own', async (t) => {
  const { scratch, wire } = await start(t);
  const wires = [wire, await Wire.connect(scratch)];
  const calls = [...wires, ...wires].map((each) => each.call('fixture__mark', { label: 'x' }));
  await Promise.all(calls);
  await Promise.all(wires.map((each) => each.close()));

  const sessions = scratch.log().map((call) => call.session);
  assert.equal(sessions.length, 4);
  assert.equal(new Set(sessions).size, 2);
  assert.equal(auditFiles(scratch).length, 2);
  scratch.output(['log', '--verify']);
});

test('secrets reach the tool but not the trail, which only the user can read', async (t) => {
  const { scratch, server, wire } = await start(t);
  const { result } = await wire.call('fixture__mark', { label: 'plain', password: 'decoy-77aa' });

  assertSucceeded(result);
  assert.equal(server.received('tools/call')[0].params.arguments.password, 'decoy-77aa');
  const trail = scratch.read(auditFiles(scratch)[0]);
  assert.match(trail, /plain/);
  assert.doesNotMatch(trail, /decoy-77aa/);
  assert.equal(fs.statSync(scratch.state).mode & 0o077, 0);
});

for (const [damage, inflict] of Object.entries({
  'a changed record': (lines) => lines.map((line) => line.replace('"two"', '"owt"')),
  'a removed record': (lines) => lines.filter((line) => !line.includes('"two"')),
  'a removed first record': (lines) => lines.slice(1),
})) {
  test(`\`log --verify\` finds ${damage}`, async (t) => {
    const { scratch, file } = await finishedTrail(t);
    scratch.write(file, `${inflict(scratch.lines(file)).join('\n')}\n`);

    const { status, stdout, stderr } = scratch.run(['log', '--verify']);
    assert.equal(status, 1);
    assert.ok((stdout + stderr).includes(path.basename(file)));
  });
}

test('a torn last line is reported, and is not fatal', async (t) => {
  const { scratch, file } = await finishedTrail(t);
  fs.truncateSync(file, fs.statSync(file).size - 10);

  const { status, stdout, stderr } = scratch.run(['log', '--verify']);
  assert.equal(status, 0);
  assert.ok((stdout + stderr).includes(path.basename(file)));
  assert.equal(scratch.log().length, 3);
});

test('`log --follow` shows the calls of a session that starts later', async (t) => {
  const { scratch } = await finishedTrail(t);
  let shown = '';
  scratch.start(['log', '--follow']).stdout.on('data', (chunk) => (shown += chunk));
  await until('the earlier calls', () => shown.includes('mcp:fixture:mark'));
  assert.doesNotMatch(shown, /mcp:fixture:control/);

  scratch.output(['call', 'mcp:fixture:control', '{"label": "later"}']);
  await until('the later call', () => shown.includes('mcp:fixture:control'));
});

test('calls are still recorded after the trail was deleted', async (t) => {
  const scratch = new Scratch(t);
  const rules = ['tools.allow = "*"', 'tools.deny = "mcp:fixture:die"'];
  scratch.trustPolicy(...rules, new FixtureServer(scratch).declaration);
  const agent = await Agent.connect(scratch);
  await agent.call('fixture__mark', { label: 'before' });
  scratch.remove(path.join(scratch.state, 'audit'));
  await agent.call('fixture__mark', { label: 'after' });

  assert.deepEqual(
    scratch.log().map((call) => call.arguments.label),
    ['after'],
  );

  scratch.remove(path.join(scratch.state, 'audit'));
  assertFailed(await agent.call('fixture__die'), /denied/i);
  assert.deepEqual(
    scratch.log().map((call) => call.outcome),
    ['refused'],
  );
});

const longValues = Object.fromEntries([...'abcdefghi'].map((key) => [key, 'x'.repeat(8000)]));
for (const [what, more] of Object.entries({
  'the key that marks what is left out': { '…': 1, '… #2': 2, ...longValues },
  'keys that are masked alike': { 'decoy-value-1': 1, 'decoy-value-2': 2, '[masked]': 3 },
  'all the nesting that is allowed': { deep: JSON.parse(`${'['.repeat(125)}${']'.repeat(125)}`) },
})) {
  test(`a call is in the log whatever its arguments: ${what}`, async (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch);
    Object.assign(scratch.env, { ONE_TOKEN: 'decoy-value-1', OTHER_TOKEN: 'decoy-value-2' });
    const given = 'env = { ONE_TOKEN = "${ONE_TOKEN}", OTHER_TOKEN = "${OTHER_TOKEN}" }';
    scratch.trustPolicy('tools.allow = "*"', server.declaration, given);
    const wire = await Wire.connect(scratch);
    await wire.call('fixture__mark', { label: 'odd', ...more });
    await wire.close();

    assert.deepEqual(server.marks(), ['odd']);
    assert.deepEqual(
      scratch.log().map((call) => call.arguments.label),
      ['odd'],
    );
    assert.deepEqual(scratch.report(['log', '--verify']).problems, []);
  });
}

describe('log', () => {
  test('says how each ask ended, and why a call was refused', async (t) => {
    const scratch = new Scratch(t);
    const { declaration } = new FixtureServer(scratch);
    scratch.trustPolicy(toolsRule('deny', 'mcp:fixture:die'), declaration);
    const agent = await Agent.connect(scratch);
    agent.willAnswer('deny', 'session');
    for (const label of ['a', 'b', 'c']) await agent.call('fixture__mark', { label });
    await agent.call('fixture__die');

    const lines = scratch.output(['log']).trim().split('\n');
    const answers = lines.map((line) => line.split(/ +/)[2]);
    assert.deepEqual(answers, ['declined', 'approved', 'granted', 'deny']);
    assert.match(lines[3], /\(toolgate\.toml:1: matches tools\.deny/);
  });

  test('narrows to a session, and to a time', async (t) => {
    const { scratch } = await finishedTrail(t);
    scratch.output(['call', 'mcp:fixture:mark', '{"label": "four"}']);
    const { session, time } = scratch.log().at(-1);
    const count = (...options) => scratch.output(['log', ...options]).split('\n').length - 1;

    assert.equal(count('--session', session.slice(0, 8)), 1);
    const times = ['1h', '7d', time.slice(0, 10), '2999-01-01', '2999-01-01 12:00'];
    assert.deepEqual(
      times.map((since) => count('--since', since) > 0),
      [true, true, true, false, false],
    );
    assert.match(scratch.run(['log', '--since', 'yesterday']).stderr, /such as 30m/);
  });
});
