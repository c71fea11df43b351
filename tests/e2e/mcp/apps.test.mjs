// MCP Apps behind the gate, and extensions that it does not know.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { node, noSuite, officialFile } from '../official/suite.mjs';
import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { declareServer } from '../support/servers.mjs';
import { Site } from '../support/sites.mjs';

const apps = 'io.modelcontextprotocol/ui';
const mimeType = 'text/html;profile=mcp-app';
const capabilities = {
  elicitation: {},
  extensions: { [apps]: { mimeTypes: [mimeType] }, 'example.test/other': {} },
};
const allowed = 'tools.allow = ["mcp:*", "host::read_resource"]';

// Its tool is called `show_NAME`. Every one has the same URI for its page.
async function startAppServer(scratch, name) {
  const server = { page: `<p>${name}`, uri: 'ui://app/page', csp: {}, calls: [] };
  const tool = (title) => ({
    name: title,
    inputSchema: { type: 'object' },
    _meta: server.isPlain ? undefined : { ui: { resourceUri: server.uri } },
  });
  const methods = {
    initialize(params) {
      server.toldOf = params.capabilities.extensions;
      const offered = { tools: {}, resources: {}, extensions: capabilities.extensions };
      return { protocolVersion: '2025-11-25', capabilities: offered };
    },
    'tools/list': () => ({ tools: [tool(`show_${name}`), tool('refresh')] }),
    'tools/call': (params) => server.calls.push(params.name) && { content: [] },
    'resources/list': () => ({ resources: [{ name, uri: server.uri, _meta: server.listed }] }),
    'resources/read': ({ uri }) => ({
      contents: [{ uri, mimeType, text: server.page, _meta: { ui: { csp: server.csp } } }],
    }),
  };
  const handler = async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
    const reply = { jsonrpc: '2.0', id, result: methods[method]?.(params) ?? {} };
    return response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify(reply));
  };
  const site = await Site.start(scratch, { handler });
  server.declaration = `[servers.${name}]\nurl = "${site.url('127.0.0.1', '/mcp')}"`;
  return server;
}

async function start(t, ...rules) {
  const scratch = new Scratch(t);
  const [one, two] = [await startAppServer(scratch, 'one'), await startAppServer(scratch, 'two')];
  scratch.writeUserPolicy(allowed, ...rules, one.declaration, two.declaration);
  const connect = async () => {
    const agent = await Agent.connect(scratch, { capabilities });
    await agent.untilListed('one__show_one', 'two__show_two');
    return agent;
  };
  return { scratch, one, two, connect, agent: await connect() };
}

const pageOf = async (agent, uri) => (await agent.client.readResource({ uri })).contents[0];
const uriOf = async (agent, name) =>
  (await agent.tools()).find((tool) => tool.name === name)._meta.ui.resourceUri;

test('only extensions that the gate knows are announced, either way', async (t) => {
  const { one, agent } = await start(t);
  assert.deepEqual(one.toldOf, { [apps]: { mimeTypes: [mimeType] } });
  assert.deepEqual(Object.keys(agent.client.getServerCapabilities().extensions), [apps]);
});

test("two servers' pages of one name stay apart", async (t) => {
  const { agent } = await start(t);
  const { resources } = await agent.client.listResources();
  for (const [index, name] of ['one', 'two'].entries()) {
    const uri = await uriOf(agent, `${name}__show_${name}`);
    assert.equal(resources[index].uri, uri);
    const page = await pageOf(agent, uri);
    assert.deepEqual([page.uri, page.text], [uri, `<p>${name}`]);
  }
});

test("an app's calls, by its server's own names, are judged", async (t) => {
  const { one, two, agent } = await start(
    t,
    '[[rule]]\ntool = "mcp:two"\nwhen.label = "no"\nverdict = "deny"',
  );
  assertSucceeded(await agent.call('show_one'));
  assertFailed(await agent.call('show_two', { label: 'no' }), 'mcp:two:show_two');
  await assert.rejects(agent.call('refresh'), /unknown tool/);
  assert.deepEqual([one.calls, two.calls], [['show_one'], []]);
});

for (const [what, change] of Object.entries({
  text: { page: '<script>' },
  hosts: { csp: { connectDomains: ['https://other.test'] } },
})) {
  test(`a page whose ${what} changed is given only once that is accepted`, async (t) => {
    const { one, agent, connect } = await start(t);
    const uri = await uriOf(agent, 'one__show_one');
    await pageOf(agent, uri);
    await agent.tools();
    Object.assign(one, change);

    const later = await connect();
    await assert.rejects(pageOf(later, uri), /did not accept/);
    assert.match(later.prompts[0].message, what === 'text' ? /sha256/ : /other\.test/);
    later.willAnswer('accept');
    assert.equal((await pageOf(later, uri)).text, one.page);
    await pageOf(later, uri);
    assert.equal(later.prompts.length, 2);
  });
}

test("a page's entry in the list, and a tool's having an app, are pinned too", async (t) => {
  const { one, two, agent, connect } = await start(t);
  const uri = await uriOf(agent, 'one__show_one');
  await agent.client.listResources();
  await pageOf(agent, uri);
  one.listed = { ui: { permissions: { camera: {} } } };
  two.isPlain = true;
  const later = await connect();
  await later.client.listResources();
  await assert.rejects(pageOf(later, uri), /did not accept/);
  assertFailed(await later.call('two__show_two'), 'did not accept');
});

test('a tool keeps its pinned page until another is accepted', async (t) => {
  const { one, agent, connect } = await start(t);
  const pinned = await uriOf(agent, 'one__show_one');
  one.uri = 'ui://app/other';
  const later = await connect();
  assert.equal(await uriOf(later, 'one__show_one'), pinned);
  assertFailed(await later.call('one__show_one'), 'did not accept');
  assert.deepEqual(one.calls, []);
});

test('the official example of an app is the same behind the gate', { skip: noSuite }, async (t) => {
  const scratch = new Scratch(t);
  const program = 'node_modules/@modelcontextprotocol/server-basic-vanillajs/dist/index.js';
  const command = [node, officialFile(program), '--stdio'];
  const readable = `read.allow = ${JSON.stringify([officialFile('node_modules')])}`;
  scratch.writeUserPolicy(allowed, declareServer('clock', command), readable);
  const pages = [];
  for (const [name, options] of [
    ['get-time', { command }],
    ['clock__get_time', {}],
  ]) {
    const agent = await Agent.connect(scratch, { capabilities, ...options });
    await agent.untilListed(name);
    const page = await pageOf(agent, await uriOf(agent, name));
    pages.push([page.mimeType, page.text]);
    assertSucceeded(await agent.call('get-time'));
  }
  assert.ok(pages[0].join() === pages[1].join(), 'the page differs');
});
