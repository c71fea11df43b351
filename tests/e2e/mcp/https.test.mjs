// Remote servers over TLS, which libcurl reaches: HTTP/2, compression, and what it must not do.
import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import zlib from 'node:zlib';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Authority } from '../support/certificates.mjs';
import { Scratch } from '../support/scratch.mjs';
import { compressionBomb, packers, Site } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

const asJson = { 'content-type': 'application/json' };
const asEvents = { 'content-type': 'text/event-stream' };
const rpc = (message) => JSON.stringify({ jsonrpc: '2.0', ...message });
const event = (message) => `data: ${message}\n\n`;
const results = {
  initialize: {
    protocolVersion: '2025-11-25',
    capabilities: { tools: {}, logging: {} },
    serverInfo: { name: 'far', version: '1' },
  },
  'tools/list': { tools: [{ name: 'echo', inputSchema: { type: 'object' } }] },
};

// A server with the tool `echo`. `respond` is given the answer to each call, to send as it likes.
async function declare(t, { http2, respond }) {
  const scratch = new Scratch(t);
  const authority = new Authority(scratch);
  const calls = [];
  async function handler(request, response) {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    const encode = (result) => rpc({ id, result });
    if (id === undefined) return response.writeHead(202).end();
    if (method !== 'tools/call') {
      return response.writeHead(200, asJson).end(encode(results[method] ?? {}));
    }
    const { text } = params.arguments;
    calls.push(text);
    const answer = encode({ content: [{ type: 'text', text }] });
    if (!respond || text === 'plainly') return response.writeHead(200, asJson).end(answer);
    return respond(response, answer, site);
  }
  const tls = authority.issue('IP:127.0.0.1');
  const site = await Site.start(scratch, { tls, http2, handler });
  scratch.writeUserPolicy('tools.allow = "*"', `[servers.far]\nurl = "${site.url('127.0.0.1')}"`);
  scratch.env.SSL_CERT_FILE = authority.file;
  return { scratch, site, calls };
}

async function start(t, options) {
  const declared = await declare(t, options);
  const agent = await Agent.connect(declared.scratch);
  await agent.untilListed('far__echo');
  return { ...declared, agent, echo: (text) => agent.call('far__echo', { text }) };
}

for (const [version, http2] of [['1.1', false], ['2.0', true]]) {
  describe(`over HTTP ${version}`, () => {
    test('calls take turns on a connection, or run side by side, at any size', async (t) => {
      const { site, echo } = await start(t, { http2 });
      const texts = [1, 10, 1e3, 1e5, 1e6].map((count) => 'a '.repeat(count));

      for (const text of texts) assert.equal(assertSucceeded(await echo(text)), text);
      assert.ok(site.connections < texts.length, `${site.connections} connections`);
      assert.deepEqual((await Promise.all(texts.map(echo))).map(assertSucceeded), texts);
      assert.ok(site.requests.every(({ httpVersion }) => httpVersion === version));
    });

    for (const [coding, pack] of Object.entries(packers)) {
      test(`an answer in ${coding} is unpacked`, async (t) => {
        const respond = (response, answer) =>
          response.writeHead(200, { ...asJson, 'content-encoding': coding }).end(pack(answer));
        const { echo } = await start(t, { http2, respond });
        assert.equal(assertSucceeded(await echo('café')), 'café');
      });
    }

    test('a packed stream is read before it ends, and then closed', async (t) => {
      let isClosed = false;
      function respond(response, answer) {
        response.writeHead(200, { ...asEvents, 'content-encoding': 'gzip' });
        response.on('close', () => (isClosed = true));
        response.write(zlib.gzipSync(event(answer), { finishFlush: zlib.constants.Z_SYNC_FLUSH }));
      }
      const { echo } = await start(t, { http2, respond });
      assert.equal(assertSucceeded(await echo('early')), 'early');
      await until('the stream to close', () => isClosed);
    });

    for (const type of [asJson, asEvents]) {
      test(`a compression bomb as ${type['content-type']} fails only its call`, async (t) => {
        const headers = { ...type, 'content-encoding': 'zstd, gzip' };
        const respond = (response) => response.writeHead(200, headers).end(compressionBomb());
        const { echo } = await start(t, { http2, respond });
        assertFailed(await echo('bomb'), /past the limit of 65536 KiB/);
        assertSucceeded(await echo('plainly'));
      });
    }

    test('a call whose kept connection dies is not sent again', async (t) => {
      const respond = (_, __, site) => site.sockets.forEach((socket) => socket.destroy());
      const { calls, echo } = await start(t, { http2, respond });
      assertSucceeded(await echo('plainly'));
      assertFailed(await echo('once'), /may have run/);
      assertSucceeded(await echo('plainly'));
      assert.deepEqual(calls, ['plainly', 'once', 'plainly']);
    });

    test('a kept connection that closed while idle costs no call', async (t) => {
      const { site, calls, echo } = await start(t, { http2 });
      assertSucceeded(await echo('before'));
      site.sockets.forEach((socket) => socket.destroy());
      await until('the connections to close', () => site.sockets.size === 0);
      assertSucceeded(await echo('after'));
      assert.deepEqual(calls, ['before', 'after']);
    });

    test('a server is held back while the agent does not read', async (t) => {
      const params = { level: 'error', data: 'a '.repeat(1 << 19) };
      const line = event(rpc({ method: 'notifications/message', params }));
      let mebibytes = 0;
      function respond(response) {
        const more = () => ++mebibytes < 200 && response.write(line);
        response.writeHead(200, asEvents).on('drain', more);
        more();
      }
      const { scratch } = await declare(t, { http2, respond });
      const gate = scratch.start(['serve']);
      const send = (message) => gate.stdin.write(`${rpc(message)}\n`);
      send({ id: 1, method: 'initialize', params: { protocolVersion: '2025-11-25' } });
      send({ method: 'notifications/initialized' });
      send({ id: 2, method: 'tools/call', params: { name: 'far__echo', arguments: {} } });

      await until('the backlog to fill', () => mebibytes >= 64);
      for (let before; before !== mebibytes; await sleep(1000)) before = mebibytes;
      assert.ok(mebibytes < 128, `${mebibytes} MiB were taken`);
      const held = mebibytes;
      gate.stdout.resume();
      await until('the stream to go on', () => mebibytes > held);
    });
  });
}

test('.netrc and the proxy variables are not used for a server on loopback', async (t) => {
  const { scratch, site } = await declare(t, {});
  const proxy = await Site.start(scratch);
  scratch.write('../home/.netrc', 'default login ada password decoy\n', { mode: 0o600 });
  scratch.env.https_proxy = proxy.url('127.0.0.1');
  await (await Agent.connect(scratch)).untilListed('far__echo');

  assert.deepEqual(site.requests.filter(({ headers }) => headers.authorization), []);
  assert.equal(proxy.connections, 0);
});

test('a libcurl that does not load is named in the status', async (t) => {
  const { scratch, site } = await declare(t, {});
  scratch.write('../libraries/libcurl.so.4', '');
  scratch.env.LD_LIBRARY_PATH = scratch.path('../libraries');
  const agent = await Agent.connect(scratch);

  await until('the status', async () => /far.*needs libcurl/.test(await agent.status()));
  assert.equal(site.connections, 0);
});
