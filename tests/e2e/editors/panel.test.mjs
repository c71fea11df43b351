// The language server's requests for an editor's panel.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Editor } from '../support/editor.mjs';
import { declarePlugin } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

async function openPanel(scratch) {
  const editor = new Editor(scratch);
  await editor.request('initialize', { capabilities: {} });
  const panel = (name, params = {}) => editor.request(`toolgate/${name}`, params);
  panel.changes = () => editor.all('toolgate/changed').length;
  return panel;
}

async function verdictOf(panel, pattern, agent) {
  const { groups } = await panel('state', { agent });
  return groups.flatMap(({ tools }) => tools).find((tool) => tool.pattern === pattern)?.verdict;
}

const trustOf = (scratch) => scratch.report(['trust', '--dry-run']).files[0].state;
const mark = 'mcp:fixture:mark';
const denyRead = { pattern: 'builtin::read', verdict: 'deny' };

function withServer(t, ...policy) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch, { only: ['mark', 'control'] });
  scratch.trustPolicy(...policy, server.declaration);
  return { scratch, server };
}

test('lists tools with their rules, and starts no server', async (t) => {
  const plugin = declarePlugin('docs.render', ['true']);
  const denial = `tools.deny = "${mark}"`;
  const { scratch, server } = withServer(t, 'builtins = ["read"]', denial, plugin);
  const panel = await openPanel(scratch);
  const listed = async () =>
    (await panel('state')).groups.map(({ pattern, tools }) => [
      pattern,
      ...tools.map(({ name, verdict, rule }) => `${name} ${verdict} ${rule}`),
    ]);

  assert.deepEqual(await listed(), [
    ['builtin', 'read allow default'],
    ['plugin:docs', 'render ask default'],
    ['mcp:fixture'],
  ]);
  assert.ok(!scratch.exists('markers/fixture.received'));

  scratch.output(['tools']);
  assert.notDeepEqual(server.received('tools/list'), []);
  await until('toolgate/changed', panel.changes);
  const pinned = ['mcp:fixture', 'control ask default', 'mark deny toolgate.toml:2'];
  assert.deepEqual((await listed()).at(-1), pinned);
});

test('a verdict holds in a running gate, which asks for no trust', async (t) => {
  const { scratch, server } = withServer(t, '# Ours.', 'tools.ask = [] # None yet.');
  const before = scratch.read('toolgate.toml');
  fs.chmodSync(scratch.path('toolgate.toml'), 0o640);
  const agent = await Agent.connect(scratch);
  await agent.untilListed('fixture__mark');
  const panel = await openPanel(scratch);

  for (const label of ['one', 'two', 'three']) {
    assert.deepEqual(await panel('setVerdict', { pattern: mark, verdict: 'deny' }), { notes: [] });
    assert.deepEqual(await agent.toolNames(), ['fixture__control']);
    assertFailed(await agent.call('fixture__mark', { label: 'denied' }));
    await panel('setVerdict', { pattern: mark, verdict: 'allow' });
    assertSucceeded(await agent.call('fixture__mark', { label }));
  }
  assert.deepEqual(server.marks(), ['one', 'two', 'three']);
  assert.deepEqual(agent.prompts, []);
  assert.doesNotMatch(agent.stderr, /trust/);
  const added = `yet.\ntools.deny = []\ntools.allow = ["${mark}"]`;
  const allowing = scratch.read('toolgate.toml');
  assert.equal(allowing, before.replace('yet.', added));
  assert.equal(fs.statSync(scratch.path('toolgate.toml')).mode & 0o777, 0o640);

  // Only the last text is trusted, and any other change does ask.
  scratch.trustPolicy(before);
  scratch.write('toolgate.toml', allowing);
  assert.equal(trustOf(scratch), 'changed');
  await until('a trust prompt', () => agent.prompts.length > 0);
});

test('trusts no text that the user has not seen', async (t) => {
  const { scratch } = withServer(t);
  scratch.output(['tools']);
  scratch.write('toolgate.toml', `read.allow = "/"\n${scratch.read('toolgate.toml')}`);
  const panel = await openPanel(scratch);

  const { notes } = await panel('setVerdict', { pattern: mark, verdict: 'allow' });
  assert.match(notes.join('\n'), /still at ask[^]*toolgate trust/);
  assert.equal(trustOf(scratch), 'changed');
  await panel('setVerdict', { pattern: mark, verdict: 'deny' });
  assert.equal(await verdictOf(panel, mark), 'deny');
});

test('makes and trusts a missing file, with a rule for one agent', async (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy('builtins = true');
  const panel = await openPanel(scratch);

  await panel('setVerdict', { ...denyRead, agent: 'codex' });
  assert.equal(scratch.read('toolgate.toml'), '[agents.codex.tools]\ndeny = ["builtin::read"]\n');
  assert.equal(trustOf(scratch), 'trusted');
  assert.equal(await verdictOf(panel, 'builtin::read', 'codex'), 'deny');
  assert.equal(await verdictOf(panel, 'builtin::read', 'claude'), 'allow');
  await panel('setVerdict', { ...denyRead, agent: 'codex', verdict: null });
  assert.equal(await verdictOf(panel, 'builtin::read', 'codex'), 'allow');
});

test('names a rule that still wins', async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('builtins = true', 'tools.deny = "builtin::g*"');
  const panel = await openPanel(scratch);
  const allow = async (pattern) => (await panel('setVerdict', { pattern, verdict: 'allow' })).notes;

  assert.deepEqual(await allow('builtin::read'), []);
  assert.match((await allow('builtin::grep'))[0], /grep is still at deny \(toolgate.toml:2/);
  assert.match((await allow('builtin'))[0], /glob is still at deny .* 1 more/);
});

test('changes nothing on a bad request, a broken file or a link out of the project', async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('builtins = true');
  const panel = await openPanel(scratch);
  const refuses = (params, why) =>
    assert.rejects(panel('setVerdict', { ...denyRead, ...params }), why);

  await refuses({ pattern: '*' }, /no server, plugin or tool/);
  await refuses({ verdict: undefined }, /"verdict" must be/);
  await refuses({ agent: 7 }, /"agent" must be/);
  await refuses({ agent: 'cluade' }, /not known/);
  assert.equal(scratch.read('toolgate.toml'), 'builtins = true');

  scratch.write('toolgate.toml', '[tools');
  await refuses({}, /not valid TOML/);
  assert.match((await panel('state')).notices[0], /toolgate.toml:1/);
  scratch.remove('toolgate.toml');
  await refuses({}, /is missing/);

  scratch.write('../outside.toml', 'builtins = true');
  fs.symlinkSync('../outside.toml', scratch.path('toolgate.toml'));
  await refuses({}, /leads out of the project/);
  assert.equal(scratch.read('toolgate.toml'), 'builtins = true');
});

test('sets the network unless it is locked', needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('net.default = "deny"');
  const free = await openPanel(scratch);
  assert.deepEqual(await free('setNetwork', { verdict: 'allow' }), { notes: [] });
  assert.equal((await free('state')).sandbox.network.effective, 'allow');

  scratch.env.CODEX_SANDBOX_NETWORK_DISABLED = '1';
  const locked = await openPanel(scratch);
  const { network, networkReadOnly } = (await locked('state')).sandbox;
  assert.deepEqual(
    [network.wanted, network.effective, network.runtime_lock.source],
    ['allow', 'deny', 'outer-sandbox'],
  );
  assert.match(networkReadOnly, /Codex/);
  await assert.rejects(locked('setNetwork', { verdict: 'ask' }), /Codex/);
  scratch.writeUserPolicy('level = "lockdown"');
  await assert.rejects(free('setNetwork', { verdict: 'ask' }), /lockdown/);
  assert.equal(scratch.read('toolgate.toml'), 'net.default = "allow"');
});

test('shows recent calls and grants, and revokes one', async (t) => {
  const { scratch, server } = withServer(t);
  const agent = await Agent.connect(scratch);
  const panel = await openPanel(scratch);
  agent.willAnswer('always');
  for (let i = 0; i < 55; ++i) assertSucceeded(await agent.call('fixture__mark', { label: 'a' }));

  const { grants } = await panel('state');
  assert.deepEqual(grants.map(({ target }) => target), [mark]);
  await panel('revoke', { id: grants[0].id });
  await assert.rejects(panel('revoke', { id: grants[0].id }), /no grant/);
  assertFailed(await agent.call('fixture__mark', { label: 'b' }));
  assert.ok(!server.marks().includes('b'));

  const outcomes = (await panel('calls')).map(({ outcome }) => outcome);
  assert.deepEqual(outcomes, ['refused', ...Array(49).fill('ok')]);
});

test("gives the same networks, whichever agent is asked for", needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  const agents = ['agents.codex.net.default = "deny"', 'agents.claude.read.deny = "a"'];
  scratch.trustPolicy('net.default = "allow"', ...agents);
  const panel = await openPanel(scratch);
  for (const agent of ['', 'codex', 'claude']) {
    assert.deepEqual((await panel('state', { agent })).networks, [
      { agent: '', effective: 'allow' },
      { agent: 'codex', effective: 'deny' },
    ]);
  }
});

test('names the policy file, if there is one', async (t) => {
  const scratch = new Scratch(t);
  const panel = await openPanel(scratch);
  const file = async () => (await panel('state')).policyFile;
  assert.equal(await file(), '');
  scratch.writeUserPolicy('');
  assert.equal(await file(), `${scratch.home}/.config/toolgate/policy.toml`);
  scratch.write('toolgate.toml', '[broken');
  assert.equal(await file(), scratch.path('toolgate.toml'));
});

test('lists a wrapped server, and acts in the folder that a request names', async (t) => {
  const scratch = new Scratch(t);
  const folder = scratch.path('../shop');
  const args = new FixtureServer(scratch, { only: ['mark'] }).wrapped('till');
  const mcpServers = { till: { command: 'toolgate', args: ['serve', ...args] } };
  scratch.write('../shop/.mcp.json', JSON.stringify({ mcpServers }));
  const panel = await openPanel(scratch);
  const listed = async (params) =>
    (await panel('state', params)).groups.map(({ name, tools }) => [name, tools.length]);
  assert.deepEqual([await listed({ folder }), await listed()], [[['till', 0]], []]);

  const agent = await Agent.connect(scratch, { args, cwd: folder });
  agent.willAnswer('always');
  assertSucceeded(await agent.call('mark', { label: 'one' }));
  scratch.remove('../shop/.mcp.json');
  assert.deepEqual(await listed({ folder }), [['till', 1]]);
  assert.equal((await panel('calls', { folder }))[0].subject, 'label: one');
  const { grants } = await panel('state', { folder });
  await panel('revoke', { folder, id: grants[0].id });
  assertFailed(await agent.call('mark', { label: 'two' }), 'denied it');

  await panel('setVerdict', { folder, pattern: 'mcp:till:mark', verdict: 'allow' });
  assertSucceeded(await agent.call('mark', { label: 'three' }));
  assert.ok(!scratch.exists('toolgate.toml'));
  await assert.rejects(panel('state', { folder: 'shop' }), /"folder" must be/);
});

test("a tool's comment moves with it", async (t) => {
  const scratch = new Scratch(t);
  const [read, grep] = ['  "builtin::read", # It only reads.', '  "builtin::grep",'];
  scratch.trustPolicy('builtins = true', 'tools.allow = [', read, grep, ']');
  const panel = await openPanel(scratch);
  await panel('setVerdict', denyRead);
  const lines = ['builtins = true', 'tools.allow = [', grep, ']', 'tools.deny = [', read, ']'];
  assert.equal(scratch.read('toolgate.toml'), lines.join('\n'));
});
