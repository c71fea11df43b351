// Answers that survive a broken connection, and servers of the HTTP+SSE transport.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { HttpWire, Listener } from '../support/listener.mjs';
import { Scratch } from '../support/scratch.mjs';
import { runExample, startExampleServer } from '../support/sdk-examples.mjs';
import { Site } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

// Each call reports progress, and ends once its label is released.
async function startHeldServer(scratch) {
  const runs = [];
  const gates = new Map();
  const gateOf = (label) => {
    if (!gates.has(label)) {
      const gate = {};
      gate.released = new Promise((resolve) => (gate.release = resolve));
      gates.set(label, gate);
    }
    return gates.get(label);
  };
  const handler = async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
    const send = (message) =>
      response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const tools = [{ name: 'hold', inputSchema: { type: 'object' } }];
    let result = { protocolVersion: '2025-11-25', capabilities: { tools: {} }, tools };
    if (method === 'tools/call') {
      const { label } = params.arguments;
      runs.push(label);
      const progress = { progressToken: params._meta.progressToken, progress: 1 };
      send({ method: 'notifications/progress', params: progress });
      await gateOf(label).released;
      result = { content: [{ type: 'text', text: `done ${label}` }] };
    }
    if (id !== undefined) send({ id, result });
    return response.end();
  };
  const site = await Site.start(scratch, { handler });
  return { runs, release: (label) => gateOf(label).release(), url: site.url('127.0.0.1', '/mcp') };
}

// Sends a request, and takes in its response until `budget` bytes have passed either way. Calls
// `onEvent` with each whole event. It ends only when the gate has seen the cut.
async function exchange(wire, { body = '', lastId }, budget, onEvent) {
  const { port, pathname } = new URL(wire.url);
  const fields = { ...wire.headers, host: 'localhost', connection: 'close' };
  Object.assign(fields, { 'content-length': body.length }, lastId && { 'last-event-id': lastId });
  const head = Object.entries(fields).map(([name, value]) => `${name}: ${value}\r\n`);
  const request = `${body ? 'POST' : 'GET'} ${pathname} HTTP/1.1\r\n${head.join('')}\r\n${body}`;
  const socket = net.connect(port, '127.0.0.1').setEncoding('latin1');
  socket.write(request.slice(0, budget));
  const left = budget - request.length;
  let received = '';
  let seen = 0;
  if (left <= 0) socket.end();
  socket.on('data', (chunk) => {
    received += chunk;
    const events = [
      ...received.slice(0, Math.max(left, 0)).matchAll(/^id: (.*)\n.*\ndata: (.*)\n\n/gm),
    ];
    for (; seen < events.length; seen += 1) onEvent(events[seen][1], events[seen][2]);
    if (received.length >= left) socket.end();
  });
  await once(socket, 'close');
  return received.length > left || !received.endsWith('0\r\n\r\n');
}

test('1,000 cuts at random points lose no answer and run no call twice', async (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy('tools.allow = ["mcp:far"]');
  const server = await startHeldServer(scratch);
  const listener = await Listener.start(scratch, ['--name', 'far', '--url', server.url]);
  const wire = await HttpWire.connect(listener, 'legacy');
  let seed = 20_251_125;
  const below = (count) => (seed = (seed * 48_271) % 2_147_483_647) % count;

  const labels = [];
  for (let cuts = 0; cuts < 1000;) {
    const label = `call-${labels.length}`;
    labels.push(label);
    const params = { name: 'hold', arguments: { label }, _meta: { progressToken: label } };
    const body = JSON.stringify({ jsonrpc: '2.0', id: label, method: 'tools/call', params });
    const messages = [];
    let lastId;
    const onEvent = (id, data) => {
      lastId = id;
      if (data) messages.push(JSON.parse(data));
      server.release(label);
    };
    while (!messages.at(-1)?.result) {
      const isCut = await exchange(wire, lastId ? { lastId } : { body }, below(1100), onEvent);
      cuts += Number(isCut);
    }
    const story = messages.map(({ method, result }) => method ?? result.content[0].text);
    assert.deepEqual(story, ['notifications/progress', `done ${label}`]);
  }
  assert.deepEqual(server.runs, labels);
  t.diagnostic(`${labels.length} calls`);
});

test('an id that is used again after its answer is a new call', async (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy('tools.allow = ["mcp:far"]');
  const server = await startHeldServer(scratch);
  const listener = await Listener.start(scratch, ['--name', 'far', '--url', server.url]);
  const [wire, stranger] = await Promise.all(
    [1, 2].map(() => HttpWire.connect(listener, 'legacy')),
  );
  server.release('a');
  const params = { name: 'hold', arguments: { label: 'a' }, _meta: { progressToken: 1 } };
  const call = () => wire.exchange('POST', { id: 7, method: 'tools/call', params });
  const [, id] = /^id: (.*)/m.exec((await call()).body);
  await call();
  assert.deepEqual(server.runs, ['a', 'a']);

  const resume = (client) => client.exchange('GET', undefined, { 'last-event-id': id });
  assert.match((await resume(wire)).body, /done a/);
  assert.equal((await resume(stranger)).status, 410);
});

test("the SDK's example of resumption passes the gate, with its client cut off too", async (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy('tools.allow = ["mcp:far"]');
  const server = await startExampleServer(scratch, 'ssePollingExample');
  const gate = await Listener.start(scratch, ['--no-auth', '--name', 'far', '--url', server.url]);
  let cuts = 0;
  const relay = net.createServer((client) => {
    const upstream = net.connect(gate.port, '127.0.0.1').on('error', () => {});
    client
      .on('error', () => {})
      .pipe(upstream)
      .pipe(client);
    upstream.on('data', (chunk) => {
      if (chunk.includes('25%') && (cuts += 1) === 1) client.end(() => upstream.destroy());
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  scratch.defer(() => relay.close());
  const url = `http://127.0.0.1:${relay.address().port}/mcp`;
  const client = runExample(scratch, 'client/ssePollingClient', url);
  await client.untilShown(/Tool completed[^]*Long task completed/);
  assert.ok(cuts > 0);
  assert.match(client.output, /25%[^]*50%[^]*75%[^]*100%/);
});

for (const era of ['legacy', 'modern']) {
  test(`the SDK's example of HTTP+SSE serves a ${era} agent`, async (t) => {
    const scratch = new Scratch(t);
    const deny = '[[rule]]\ntool = "mcp:old"\nwhen.count = 2\nverdict = "deny"';
    scratch.writeUserPolicy('tools.allow = ["mcp:old"]', deny);
    const server = await startExampleServer(scratch, 'simpleSseServer');
    const agent = await Agent.connect(scratch, {
      era,
      args: ['--name', 'old', '--url', server.url],
    });
    const call = (count) => agent.call('start-notification-stream', { interval: 1, count });
    await agent.untilListed('start-notification-stream');
    assert.match(assertSucceeded(await call(1)), /Completed sending 1/);
    assertFailed(await call(2), 'Denied');

    const waiting = agent.call('start-notification-stream', { interval: 60_000, count: 1 });
    await until('the call', () => scratch.log().length === 3);
    server.child.kill('SIGKILL');
    assertFailed(await waiting);
  });
}

test('an endpoint at another origin gets nothing', async (t) => {
  const scratch = new Scratch(t);
  const other = await Site.start(scratch);
  const handler = (request, response) => {
    if (request.method !== 'GET') return response.writeHead(405).end();
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    return response.write(`event: endpoint\ndata: ${other.url('127.0.0.1', '/messages')}\n\n`);
  };
  const site = await Site.start(scratch, { handler });
  const agent = await Agent.connect(scratch, { args: ['--url', site.url('127.0.0.1', '/sse')] });
  assert.match(await until('its failure', () => agent.status()), /no endpoint at the same origin/);
  assert.equal(other.connections, 0);
});
