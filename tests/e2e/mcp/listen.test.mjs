// `serve --listen`: who gets in, and what keeps its clients apart.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { Authority } from '../support/certificates.mjs';
import { HttpWire, Listener, tokens } from '../support/listener.mjs';
import { commandsOf } from '../support/processes.mjs';
import { Scratch } from '../support/scratch.mjs';
import { eras } from '../support/sdk-servers.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

function prepare(t, rule = 'tools.allow = ["mcp:fixture"]') {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(rule, server.declaration);
  return { scratch, server };
}

async function start(t, { rule, args } = {}) {
  const { scratch, server } = prepare(t, rule);
  return { scratch, server, listener: await Listener.start(scratch, args) };
}

// Calls with each [headers, status] of `cases`. Just the calls that get 200 must run.
async function assertAdmits(wire, server, cases) {
  const admitted = [];
  for (const [index, [headers, expected]] of cases.entries()) {
    const { status } = await wire.call('fixture__mark', { label: `case ${index}` }, headers);
    assert.equal(status, expected, JSON.stringify(headers));
    if (expected === 200) admitted.push(`case ${index}`);
  }
  assert.deepEqual(server.marks(), admitted);
}

for (const era of eras) {
  describe(`a ${era} client`, () => {
    test('runs nothing without a right token', async (t) => {
      const { server, listener } = await start(t);
      const [token] = tokens;
      const wrong = [null, 'Bearer', 'Bearer wrong', token, `Basic ${token}`];
      wrong.push(`Bearer ${token.slice(0, -1)}`, `Bearer ${token}x`, `Bearer ${tokens}`);

      await assertAdmits(await HttpWire.connect(listener, era), server, [
        ...wrong.map((authorization) => [{ authorization }, 401]),
        [{ authorization: `Bearer ${token}` }, 200],
      ]);
    });

    for (const flags of [[], ['--no-auth']]) {
      test(`runs nothing from a foreign Origin or Host ${flags}`.trim(), async (t) => {
        const args = [...flags, '--allow-host', 'gate.test'];
        const { server, listener } = await start(t, { args });
        const at = (name) => `${name}:${listener.port}`;
        const from = (name) => ({ host: at(name), origin: `http://${at(name)}` });

        await assertAdmits(await HttpWire.connect(listener, era), server, [
          [{ origin: 'http://foreign.test' }, 403],
          [{ origin: 'null' }, 403],
          [{ origin: 'http://127.0.0.1:1' }, 403],
          [{ origin: `http://${at('127.0.0.1.foreign.test')}` }, 403],
          [{ host: at('foreign.test') }, 403],
          [from('foreign.test'), 403],
          [from('localhost.foreign.test'), 403],
          ...['127.0.0.1', 'localhost', 'gate.test'].map((name) => [from(name), 200]),
        ]);
      });
    }

    test("gets nothing from another's session grant", async (t) => {
      const { scratch, server, listener } = await start(t, { rule: '' });
      const connect = (token) => Agent.connect(scratch, { era, listener, token });
      const [ada, adaAgain, bob] = await Promise.all([tokens[0], ...tokens].map(connect));
      const mark = (agent, label) => agent.call('fixture__mark', { label });
      ada.willAnswer('session');
      assertSucceeded(await mark(ada, 'asked'));

      assertFailed(await mark(bob, 'another token'));
      // Only a legacy client has more than its token to be told apart by.
      if (era === 'legacy') assertFailed(await mark(adaAgain, 'another session'));
      assertSucceeded(await mark(era === 'legacy' ? ada : adaAgain, 'granted'));
      assert.deepEqual([ada.prompts.length, bob.prompts.length], [1, 1]);
      assert.deepEqual(server.marks(), ['asked', 'granted']);
    });

    test('is served over TLS, and not in the clear', async (t) => {
      const { scratch, server } = prepare(t);
      const authority = new Authority(scratch);
      const { certFile, keyFile } = authority.issue('IP:127.0.0.1');
      const { url } = await Listener.start(scratch, ['--tls-cert', certFile, '--tls-key', keyFile]);
      const mark = async (label, target, tls) =>
        (await HttpWire.connect({ url: target }, era, { tls })).call('fixture__mark', { label });

      await assert.rejects(mark('unknown authority', url), /certificate/);
      await assert.rejects(mark('clear', url.replace('https:', 'http:')));
      assertSucceeded((await mark('trusted', url, { ca: authority.cert })).result);
      assert.deepEqual(server.marks(), ['trusted']);
    });
  });
}

test('a client that nothing identifies is not offered `session`', async (t) => {
  const { scratch, server, listener } = await start(t, { rule: '', args: ['--no-auth'] });
  const agent = await Agent.connect(scratch, { era: 'modern', listener, token: null });
  agent.willAnswer('session', 'once');

  assertFailed(await agent.call('fixture__mark', { label: 'not offered' }));
  assertSucceeded(await agent.call('fixture__mark', { label: 'offered' }));
  assert.ok(!choicesOf(agent.prompts[0]).includes('session'));
  assert.deepEqual(server.marks(), ['offered']);
});

test('a session belongs to its token, and takes its servers along when it ends', async (t) => {
  const { scratch, server, listener } = await start(t);
  const running = () => commandsOf(scratch).filter((line) => line === server.command.join(' '));
  const wire = await HttpWire.connect(listener, 'legacy');
  const bob = { authorization: `Bearer ${tokens[1]}` };

  assert.equal((await wire.exchange('DELETE', undefined, bob)).status, 404);
  assert.equal((await wire.exchange('GET', undefined, bob)).status, 404);
  await assertAdmits(wire, server, [[bob, 404], [{ 'mcp-session-id': 'made-up' }, 404], [{}, 200]]);
  assert.equal(running().length, 1);

  assert.ok((await wire.exchange('DELETE')).status < 300);
  assert.equal((await wire.call('fixture__mark', { label: 'ended' })).status, 404);
  await until('the server to end', () => running().length === 0);
  assert.equal(server.marks().length, 1);
});

test('a modern request whose headers belie its body runs nothing', async (t) => {
  const { server, listener } = await start(t);
  await assertAdmits(await HttpWire.connect(listener, 'modern'), server, [
    [{ 'mcp-name': 'fixture__control' }, 400],
    [{ 'mcp-name': null }, 400],
    [{ 'mcp-method': 'tools/list' }, 400],
    [{ 'mcp-protocol-version': '2025-11-25' }, 400],
    [{}, 200],
  ]);
});

test('a server cannot read the tokens from its environment', async (t) => {
  const scratch = new Scratch(t);
  const { declaration } = new FixtureServer(scratch, { sandbox: false });
  scratch.trustPolicy('tools.allow = ["mcp:fixture"]', declaration, 'env.KEY = "given"');
  const wire = await HttpWire.connect(await Listener.start(scratch), 'modern');
  const read = async (name) => (await wire.call('fixture__variable', { name })).result;

  assert.equal(assertSucceeded(await read('KEY')), 'given');
  assert.equal(assertSucceeded(await read('TOOLGATE_TOKEN')), 'unset');
});

test('the gate does not listen unguarded, or with half of what TLS needs', (t) => {
  const scratch = new Scratch(t);
  const authority = new Authority(scratch);
  const [one, other] = [1, 2].map(() => authority.issue('IP:127.0.0.1'));
  const open = ['127.0.0.1:0', '--no-auth'];

  for (const [args, token, cause] of [
    [['127.0.0.1:0'], undefined, /TOOLGATE_TOKEN/],
    [['127.0.0.1:0'], '', /TOOLGATE_TOKEN/],
    [['127.0.0.1:0'], ',', /TOOLGATE_TOKEN/],
    [['0.0.0.0:0', '--no-auth'], undefined, /loopback/],
    [[...open, '--tls-cert', one.certFile], undefined, /--tls-key/],
    [[...open, '--tls-cert', one.certFile, '--tls-key', other.keyFile], undefined, /key/],
  ]) {
    const under = token === undefined ? [] : ['env', `TOOLGATE_TOKEN=${token}`];
    const { status, stderr } = scratch.run(['serve', '--listen', ...args], { under });
    assert.equal(status, 2, stderr);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /listening on/);
  }
});
