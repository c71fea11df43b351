// The gate as an MCP peer: opening, errors, progress, cancellation and closing.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertSucceeded, textOf } from '../support/agent.mjs';
import { modernMeta, modernVersion } from '../support/modern.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';
import { callLine, Wire } from '../support/wire.mjs';

function launch(t, options) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch, options);
  scratch.trustPolicy('tools.allow = ["mcp:fixture"]', server.declaration);
  return { server, wire: new Wire(scratch) };
}

async function start(t) {
  const { server, wire } = launch(t);
  await wire.initialize();
  return { server, wire };
}

const versions = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];
for (const [index, version] of versions.entries()) {
  const protocolVersion = versions.at(-1 - index);
  test(`an agent on ${version} reaches a server on ${protocolVersion}`, async (t) => {
    const { server, wire } = launch(t, { protocolVersion });

    assert.equal((await wire.initialize(version)).protocolVersion, version);
    await wire.call('fixture__mark', { label: 'reached' });
    assert.deepEqual(server.marks(), ['reached']);
  });
}

test('an agent with an unknown version is offered the newest', async (t) => {
  const { wire } = launch(t);
  assert.equal((await wire.initialize('2099-01-01')).protocolVersion, versions.at(-1));
});

test('an agent that opens with server/discover can still choose initialize', async (t) => {
  const { wire } = launch(t);
  const { result } = await wire.request('server/discover', { _meta: modernMeta() });
  assert.ok(result.supportedVersions.includes(modernVersion));

  await wire.initialize();
  assert.deepEqual((await wire.call('fixture__mark', { label: 'x' })).result, {
    content: [{ type: 'text', text: 'marked x' }],
  });
});

test('a wrong request gets the error code that the protocol names', async (t) => {
  const { server, wire } = await start(t);

  for (const [method, params, code] of [
    ['no/such/method', {}, -32601],
    ['tools/call', { name: 'fixture__missing' }, -32602],
    ['tools/call', { name: 'mark' }, -32602],
    ['tools/call', {}, -32602],
    ['tools/call', { name: 'fixture__mark', arguments: ['x'] }, -32602],
    ['tools/list', { cursor: 'never given out' }, -32602],
    ['prompts/get', { name: 'fixture__missing' }, -32602],
  ]) {
    const reply = await wire.request(method, params);
    assert.equal(reply.error?.code, code, `${method} ${JSON.stringify(params)}: ${reply.line}`);
  }
  assert.deepEqual((await wire.request('ping')).result, {});
  assert.deepEqual(server.received('tools/call'), []);
});

test('a batch is answered with a batch', async (t) => {
  const { wire } = await start(t);
  const calls = ['a', 'b'].map((id) => callLine(`"${id}"`, 'fixture__mark', `{"label":"${id}"}`));
  wire.sendLine(`[${calls},{"jsonrpc":"2.0","method":"notifications/unheard_of"}]`);

  const replies = await wire.next(Array.isArray);
  const texts = Object.fromEntries(replies.map(({ id, result }) => [id, textOf(result)]));
  assert.deepEqual(texts, { a: 'marked a', b: 'marked b' });
});

test("progress arrives in order, under the agent's own token", async (t) => {
  const { wire } = await start(t);
  await wire.request('tools/call', { name: 'fixture__progress', _meta: { progressToken: 'mine' } });

  assert.deepEqual(
    wire.unread.map(({ params }) => params),
    [1, 2].map((progress) => ({ progressToken: 'mine', progress, total: 2 })),
  );
});

test('a cancellation reaches the server under the id that it knows', async (t) => {
  const { server, wire } = await start(t);
  wire.sendLine(callLine('"slow"', 'fixture__hang', '{}'));
  const call = await until('the call', () => server.received('tools/call')[0]);
  wire.send({ method: 'notifications/cancelled', params: { requestId: 'slow' } });

  const notice = await until('the notice', () => server.received('notifications/cancelled')[0]);
  assert.equal(notice.params.requestId, call.id);
  assertSucceeded((await wire.call('fixture__mark', { label: 'x' })).result);
  assert.deepEqual(wire.unread, []);
});

test('a server is not offered, and does not get, what the agent cannot do', async (t) => {
  const { server, wire } = await start(t);
  const replyTo = async (method) => {
    const { result } = await wire.call('fixture__request', { method, params: {} });
    return JSON.parse(textOf(result));
  };

  const { capabilities } = server.received('initialize')[0].params;
  assert.deepEqual([capabilities.sampling, capabilities.elicitation], [undefined, undefined]);
  assert.ok((await replyTo('sampling/createMessage')).error);
  assert.ok((await replyTo('elicitation/create')).error);
  assert.deepEqual((await replyTo('ping')).result, {});
  assert.deepEqual(wire.unread, []);
});

test('calls in flight when the input closes are answered before the gate exits', async (t) => {
  const { wire } = await start(t);
  const ids = Array.from({ length: 200 }, (_, id) => id);
  for (const id of ids) wire.sendLine(callLine(id, 'fixture__mark', `{"label":"${id}"}`));

  assert.equal(await wire.close(), 0);
  const replies = wire.unread.sort((a, b) => a.id - b.id).map(({ result }) => textOf(result));
  assert.deepEqual(replies, ids.map((id) => `marked ${id}`));
});
