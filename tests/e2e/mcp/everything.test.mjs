// The rest of MCP, before the real server-everything.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import {
  CreateMessageRequestSchema,
  ListRootsRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { declareServer, everythingCommand, filesystemCommand } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const uri = 'demo://resource/static/document/features.md';

async function start(t, options) {
  const scratch = new Scratch(t);
  scratch.trustPolicy(
    'tools.allow = ["mcp:*", "host::read_resource"]',
    declareServer('all', everythingCommand),
  );
  return { scratch, agent: await Agent.connect(scratch, options) };
}

test('tools, prompts, resources and completion equal those of a direct connection', async (t) => {
  const { scratch, agent } = await start(t);
  const direct = await Agent.connect(scratch, { command: everythingCommand });
  const wireName = (name) => `all__${name.replaceAll('-', '_')}`;
  const assertSame = async (request) =>
    assert.deepEqual(await request(agent.client, wireName), await request(direct.client, String));

  for (const [tool, args] of Object.entries({
    echo: { message: 'Grüße, 世界 🌍\n"quoted"' },
    'get-sum': { a: 0.1, b: 2 },
    'get-tiny-image': {},
    'get-annotated-message': { messageType: 'error', includeImage: true },
    'get-structured-content': { location: 'Chicago' },
    'get-resource-links': { count: 2 },
  })) {
    await assertSame((client, named) => client.callTool({ name: named(tool), arguments: args }));
  }
  await assertSame((client, named) =>
    client.getPrompt({ name: named('args-prompt'), arguments: { city: 'Oslo' } }),
  );
  await assertSame((client) => client.listResources());
  await assertSame((client) => client.listResourceTemplates());
  await assertSame((client) => client.readResource({ uri }));
  await assertSame((client, named) =>
    client.complete({
      ref: { type: 'ref/prompt', name: named('completable-prompt') },
      argument: { name: 'department', value: 'S' },
    }),
  );
  await assertSame((client) =>
    client.complete({
      ref: { type: 'ref/resource', uri: 'demo://resource/dynamic/text/{resourceId}' },
      argument: { name: 'resourceId', value: '7' },
    }),
  );
});

test('both real servers stand behind one endpoint', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('notes.txt', 'hello');
  scratch.trustPolicy(
    'tools.allow = ["mcp:*", "host::read_resource"]',
    declareServer('all', everythingCommand),
    declareServer('fs', filesystemCommand),
  );
  const agent = await Agent.connect(scratch);
  await agent.untilListed('all__echo');
  await agent.untilListed('fs__read_text_file');

  assert.equal(assertSucceeded(await agent.call('all__echo', { message: 'hi' })), 'Echo: hi');
  const read = await agent.call('fs__read_text_file', { path: 'notes.txt' });
  assert.equal(assertSucceeded(read), 'hello');
  const { contents } = await agent.client.readResource({ uri: 'demo://resource/dynamic/text/7' });
  assert.match(contents[0].text, /Resource 7/);
});

test('subscriptions and log messages pass, at the level that the agent set', async (t) => {
  const { agent } = await start(t);
  const logged = (pattern) =>
    agent.notified('message').some(({ params }) => pattern.test(params.data));

  await agent.client.setLoggingLevel('error');
  await agent.client.subscribeResource({ uri });
  assertSucceeded(await agent.call('all__toggle_subscriber_updates'));
  const update = await until('an update', () => agent.notified('resources/updated')[0]);
  assert.equal(update.params.uri, uri);
  assertSucceeded(await agent.call('all__toggle_subscriber_updates'));

  await agent.client.setLoggingLevel('info');
  await agent.client.unsubscribeResource({ uri });
  await until('a log message', () => logged(/Received Unsubscribe/));
  assert.ok(!logged(/Received Subscribe/));
});

test("a server's sampling request reaches the model only once it is approved", async (t) => {
  const { agent } = await start(t, { capabilities: { elicitation: {}, sampling: {} } });
  const sampled = [];
  agent.client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => {
    sampled.push(params.messages[0].content.text);
    return { model: 'test', role: 'assistant', content: { type: 'text', text: 'forty-two' } };
  });
  const sample = (prompt) => agent.call('all__trigger_sampling_request', { prompt });
  await agent.untilListed('all__trigger_sampling_request');

  agent.willAnswer('deny', 'once');
  assertFailed(await sample('first'), 'host::sampling');
  assert.match(assertSucceeded(await sample('second')), /forty-two/);
  assert.equal(sampled.length, 1);
  assert.match(sampled[0], /second/);
});

test("a server's own question is labelled with its name, and gets the answer", async (t) => {
  const { agent } = await start(t);
  await agent.untilListed('all__trigger_elicitation_request');
  agent.willAnswer({ action: 'accept', content: { name: 'Ada' } });

  assert.match(assertSucceeded(await agent.call('all__trigger_elicitation_request')), /Ada/);
  assert.match(agent.prompts[0].message, /\ball\b.*Please provide inputs/s);
});

test("a server sees the agent's roots, and their changes", async (t) => {
  let folder = 'first';
  const { scratch, agent } = await start(t, { capabilities: { roots: { listChanged: true } } });
  agent.client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: [{ uri: pathToFileURL(scratch.path(folder)).href }],
  }));
  const roots = async () => assertSucceeded(await agent.call('all__get_roots_list'));
  await agent.untilListed('all__get_roots_list');
  assert.match(await roots(), /project\/first/);

  folder = 'second';
  await agent.client.sendRootsListChanged();
  await until('the new root', async () => (await roots()).includes('project/second'));
});
