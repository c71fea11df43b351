// Servers that the gate reaches by URL: what it sends them, whom it believes, and outages.
import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Authority } from '../support/certificates.mjs';
import { Listener, tokens } from '../support/listener.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { NetworkScratch } from '../support/network.mjs';
import { Scratch } from '../support/scratch.mjs';
import { eras, RemoteServer } from '../support/sdk-servers.mjs';
import { Site, startUpstreamProxy } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

const allowAll = 'tools.allow = ["*"]';

// The values that a header had in the requests to a site.
const valuesOf = ({ requests }, name) => [...new Set(requests.map(({ headers }) => headers[name]))];

for (const era of eras) {
  describe(`a ${era} remote server`, () => {
    test('is wrapped by `serve --url`, with its names unchanged', async (t) => {
      const scratch = new Scratch(t);
      const server = await RemoteServer.start(scratch, era);
      const headers = ['--header', 'X-One: 1', '--header', 'X-Two: a: b'];
      const args = ['--name', 'far', '--url', server.url, ...headers];
      const agent = await Agent.connect(scratch, { args });
      agent.willAnswer('once');

      assertSucceeded(await agent.call('mark', { label: 'x' }));
      assert.match(agent.prompts[0].message, /mcp:far:mark/);
      assert.deepEqual(server.marks(), ['x']);
      assert.deepEqual(valuesOf(server.site, 'x-one'), ['1']);
      assert.deepEqual(valuesOf(server.site, 'x-two'), ['a: b']);
    });

    test("gets the policy's headers, and never the agent's token", async (t) => {
      const scratch = new Scratch(t);
      const keyed = await RemoteServer.start(scratch, era, { name: 'keyed' });
      const open = await RemoteServer.start(scratch, era, { name: 'open' });
      const header = 'headers.Authorization = "Bearer ${KEY}"';
      scratch.writeUserPolicy(allowAll, open.declaration, keyed.declaration, header);
      scratch.env.KEY = 'decoy-key';
      const agent = await Agent.connect(scratch, { era, listener: await Listener.start(scratch) });
      await agent.untilListed('keyed__mark', 'open__mark');

      for (const { name, site } of [keyed, open]) {
        assertSucceeded(await agent.call(`${name}__mark`, { label: 'x' }));
        const sent = site.requests.flatMap(({ url, rawHeaders }) => [url, ...rawHeaders]);
        assert.deepEqual(sent.filter((part) => part.includes(tokens[0])), []);
      }
      assert.deepEqual(valuesOf(keyed.site, 'authorization'), ['Bearer decoy-key']);
      assert.deepEqual(valuesOf(open.site, 'authorization'), [undefined]);
    });

    test('that restarts in a call fails it, is not sent it again, and is used again', async (t) => {
      const scratch = new Scratch(t);
      const server = await RemoteServer.start(scratch, era);
      scratch.writeUserPolicy(allowAll, server.declaration);
      const agent = await Agent.connect(scratch);
      const waiting = agent.call('sdk__work');
      await until('the call', () => server.marks().includes('started'));

      await server.restart();
      assertFailed(await waiting, /\bsdk\b/);
      await until('a call', async () => !(await agent.call('sdk__mark', { label: 'x' })).isError);
      assert.deepEqual(server.marks().filter((mark) => mark !== 'cancelled'), ['started', 'x']);
    });

    test('that has restarted takes the very next call, once', async (t) => {
      const scratch = new Scratch(t);
      const server = await RemoteServer.start(scratch, era);
      scratch.writeUserPolicy(server.declaration);
      const agent = await Agent.connect(scratch);
      await agent.untilListed('sdk__mark');
      const labels = [...'abcdefg']; // So many that the pause before a restart has grown long.

      for (const label of labels) {
        await server.restart();
        agent.willAnswer('once');
        assertSucceeded(await agent.call('sdk__mark', { label }));
      }
      assert.deepEqual(server.marks(), labels);
      assert.deepEqual([agent.prompts.length, scratch.log().length], [7, 7]);
    });

    test('that is down at first is reported, and joins when it is up', async (t) => {
      const scratch = new Scratch(t);
      const server = await RemoteServer.start(scratch, era);
      server.isDown = true;
      scratch.writeUserPolicy(allowAll, server.declaration);
      const agent = await Agent.connect(scratch);
      await until('the status', async () => /\bsdk\b/.test(await agent.status()));

      server.isDown = false;
      await agent.untilListed('sdk__mark');
      assertSucceeded(await agent.call('sdk__mark', { label: 'x' }));
      assert.equal(await agent.status(), undefined);
    });
  });
}

for (const era of eras) {
  test(`a modern server that is slow to answer is not given up, for a ${era} agent`, async (t) => {
    const scratch = new Scratch(t);
    const server = await RemoteServer.start(scratch, 'modern');
    const { handler } = server;
    const isProbe = ({ headers }) => headers['mcp-method'] === 'server/discover';
    server.handler = (request, response) =>
      setTimeout(handler, isProbe(request) ? 4500 : 0, request, response);
    scratch.writeUserPolicy(allowAll, server.declaration);
    const agent = await Agent.connect(scratch, { era });

    await agent.untilListed('sdk__mark');
    // A modern client asks a gate of its own for the era, before it starts the one that it keeps.
    assert.ok(server.site.requests.filter(isProbe).length <= (era === 'modern' ? 2 : 1));
  });
}

test('a call to a server that was down for long does not wait out the pause', async (t) => {
  const scratch = new Scratch(t);
  const server = await RemoteServer.start(scratch, 'modern');
  scratch.writeUserPolicy(allowAll, server.declaration);
  const agent = await Agent.connect(scratch);
  const mark = (label) => agent.call('sdk__mark', { label });
  assertSucceeded(await mark('before'));

  server.isDown = true;
  for (let failures = 0; failures < 8; ++failures) {
    assertFailed(await mark('during'));
    await sleep(150); // It is not tried twice within 0.1 s.
  }
  server.isDown = false;
  assertSucceeded(await mark('after'));
  assert.deepEqual(server.marks(), ['before', 'after']);
});

describe('a server that forgets its session', () => {
  // `refuse` makes its answer to a session that it does not know, and `fail` that to a call that
  // it has run.
  async function start(t, { refuse = () => [404], fail } = {}) {
    const scratch = new Scratch(t);
    const server = { session: 1, description: 'first', ran: [] };
    const results = {
      initialize: () => ({
        protocolVersion: '2025-11-25',
        capabilities: { tools: {}, prompts: {}, resources: {} },
        serverInfo: { name: 'far', version: '1' },
      }),
      'tools/list': () => ({
        tools: [{ name: 'act', description: server.description, inputSchema: { type: 'object' } }],
      }),
      'tools/call': () => server.ran.push('act') && { content: [] },
      'prompts/list': () => ({ prompts: [{ name: 'greet' }] }),
      'prompts/get': () => server.ran.push('greet') && { messages: [] },
      'resources/read': () => server.ran.push('read') && { contents: [] },
    };
    async function handler(request, response) {
      if (request.method !== 'POST') return response.writeHead(405).end();
      const { id, method } = await json(request);
      const headers = { 'content-type': 'application/json', 'mcp-session-id': server.session };
      const encode = (body) => body && JSON.stringify({ jsonrpc: '2.0', ...body });
      const send = (status, body) => response.writeHead(status, headers).end(encode(body));
      const isKnown = request.headers['mcp-session-id'] === String(server.session);
      if (!isKnown && method !== 'initialize') return send(...refuse(id, server));
      if (id === undefined) return send(202);
      const result = results[method]?.() ?? {};
      if (fail && method === 'tools/call') return send(...fail(id, server));
      return send(200, { id, result });
    }
    const site = await Site.start(scratch, { handler });
    const declaration = `[servers.far]\nurl = "${site.url('127.0.0.1')}"`;
    scratch.writeUserPolicy(allowAll, declaration);
    const agent = await Agent.connect(scratch);
    await agent.untilListed('far__act');
    return { scratch, server, agent, declaration };
  }
  const error = { code: -32000, message: 'not here' };

  test('is sent each kind of request again, however it says so', async (t) => {
    for (const refuse of [() => [404], () => [400], (id) => [400, { id, error }]]) {
      const { server, agent } = await start(t, { refuse });
      await agent.client.listPrompts();
      server.session += 1;
      await agent.client.getPrompt({ name: 'far__greet' });
      server.session += 1;
      await agent.client.readResource({ uri: 'note://1' });
      server.session += 1;
      const calls = await Promise.all([agent.call('far__act'), agent.call('far__act')]);
      calls.forEach(assertSucceeded);
      assert.deepEqual(server.ran, ['greet', 'read', 'act', 'act']);
    }
  });

  test('is not sent a call again that may have run', async (t) => {
    const crash = (_, server) => (server.session += 1) && [502];
    for (const fail of [() => [404], (id) => [404, { id, error }], () => [400], crash]) {
      const { server, agent } = await start(t, { fail });
      const outcome = await agent.call('far__act').then(assertFailed, ({ message }) => message);
      assert.doesNotMatch(outcome, /did not run/);
      assert.deepEqual(server.ran, ['act']);
    }
  });

  test('is not sent a call again if its tool has changed', async (t) => {
    const { server, agent } = await start(t);
    Object.assign(server, { session: 2, description: 'second' });
    assertFailed(await agent.call('far__act'), /did not run/);
    assert.deepEqual(server.ran, []);
  });

  test('is not sent a call again if the policy has changed', async (t) => {
    function refuse() {
      scratch.writeUserPolicy('tools.deny = "mcp:far:act"', declaration);
      return [404];
    }
    const { scratch, server, agent, declaration } = await start(t, { refuse });
    server.session += 1;
    assertFailed(await agent.call('far__act'), /did not run/);
    assert.deepEqual(server.ran, []);
  });
});

test('a bad certificate is refused before anything is sent', async (t) => {
  const scratch = new Scratch(t);
  const authority = new Authority(scratch);
  const start = (name, tls) => RemoteServer.start(scratch, 'legacy', { name, tls });
  const good = await start('good', authority.issue('IP:127.0.0.1'));
  const bad = [
    await start('misnamed', authority.issue('DNS:other.test')),
    await start('unknown', new Authority(scratch, 'stranger').issue('IP:127.0.0.1')),
  ];
  scratch.writeUserPolicy(allowAll, ...[good, ...bad].map(({ declaration }) => declaration));
  scratch.env.SSL_CERT_FILE = authority.file;
  const agent = await Agent.connect(scratch);

  await agent.untilListed('good__mark');
  assertSucceeded(await agent.call('good__mark', { label: 'x' }));
  for (const { name, site } of bad) {
    const cause = new RegExp(`${name}.*certificate`);
    await until(`${name} in the status`, async () => cause.test(await agent.status()));
    assert.deepEqual([site.connections > 0, site.requests.length], [true, 0]);
  }
});

test("a redirect does not carry the policy's headers to another origin", async (t) => {
  const scratch = new Scratch(t);
  const { site, url: location } = await RemoteServer.start(scratch, 'legacy');
  const handler = (_, response) => response.writeHead(307, { location }).end();
  const first = await Site.start(scratch, { handler });
  const args = ['--url', first.url('127.0.0.1'), '--header', 'X-Key: decoy'];
  await (await Agent.connect(scratch, { args })).tools();

  assert.deepEqual(valuesOf(first, 'x-key'), ['decoy']);
  assert.ok(!valuesOf(site, 'x-key').includes('decoy'));
});

describe("the user's proxy", needsSandbox, () => {
  // Only the proxy knows where far.test is.
  async function markBehindProxy(t, scheme, host, env) {
    const scratch = new NetworkScratch(t);
    const authority = new Authority(scratch);
    const tls = scheme === 'HTTPS' && authority.issue(`DNS:${host}`);
    const server = await RemoteServer.start(scratch, 'legacy', { host, tls });
    const proxy = await startUpstreamProxy(scratch, server.site);
    scratch.writeUserPolicy(allowAll, server.declaration);
    Object.assign(scratch.env, env, {
      SSL_CERT_FILE: authority.file,
      [`${scheme}_PROXY`]: `http://ada:decoy@${proxy.at('127.0.0.1')}`,
    });

    const agent = await Agent.connect(scratch, { under: scratch.under });
    assertSucceeded(await agent.call('sdk__mark', { label: 'x' }));
    assert.deepEqual(server.marks(), ['x']);
    return { proxy, server };
  }

  for (const scheme of ['HTTP', 'HTTPS']) {
    test(`carries ${scheme}`, async (t) => {
      const { proxy, server } = await markBehindProxy(t, scheme, 'far.test');
      assert.ok(proxy.requests[0].url.includes(server.site.at('far.test')));
      assert.deepEqual(valuesOf(proxy, 'proxy-authorization'), [`Basic ${btoa('ada:decoy')}`]);
    });
  }

  test('is passed by for NO_PROXY', async (t) => {
    const { proxy } = await markBehindProxy(t, 'HTTP', 'ok.test', { NO_PROXY: 'ok.test' });
    assert.equal(proxy.connections, 0);
  });
});
