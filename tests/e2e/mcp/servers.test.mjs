// Several servers behind one endpoint, some of them slow, broken or changing.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertSucceeded } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { declareServer, FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const allowAll = 'tools.allow = ["*"]';

// Connects to the servers `one` and `two`. The options are for `one`.
async function start(t, options) {
  const scratch = new Scratch(t);
  const one = new FixtureServer(scratch, { name: 'one', ...options });
  const two = new FixtureServer(scratch, { name: 'two' });
  scratch.trustPolicy(allowAll, one.declaration, two.declaration);
  const agent = await Agent.connect(scratch);
  if (!options?.startAfter) await agent.untilListed('one__mark', 'two__mark');
  return { scratch, one, two, agent };
}

test('tools, prompts and resources each go to the server that listed them', async (t) => {
  const { one, two, agent } = await start(t);
  const { prompts } = await agent.client.listPrompts();
  assert.deepEqual(prompts.map(({ name }) => name), ['one__greet', 'two__greet']);

  for (const name of ['one', 'two']) {
    await agent.call(`${name}__mark`, { label: `for ${name}` });
    const { messages } = await agent.client.getPrompt({ name: `${name}__greet` });
    assert.equal(messages[0].content.text, `Hello from ${name}.`);
    const { contents } = await agent.client.readResource({ uri: `${name}://note` });
    assert.equal(contents[0].text, name);
  }
  assert.deepEqual([one.marks(), two.marks()], [['for one'], ['for two']]);
});

test("every page of a server's list is in the catalog", async (t) => {
  const { one, agent } = await start(t, { pageSize: 2 });
  const names = await agent.toolNames();
  const toolsOf = (server) =>
    names.filter((name) => name.startsWith(server)).map((name) => name.slice(server.length));

  assert.deepEqual(toolsOf('one'), toolsOf('two'));
  assert.ok(one.received('tools/list').length > 2);
});

test('awkward and colliding tool names get plain wire names that lead back', async (t) => {
  const aliases = ['a-b', 'a_b', 'A.B', 'größe:*', `${'x'.repeat(60)}1`, `${'x'.repeat(60)}2`];
  const { scratch, one, agent } = await start(t, { aliases });
  const { tools } = JSON.parse(scratch.output(['tools', '--json']));
  const names = await agent.toolNames();
  assert.deepEqual(tools.map(({ name }) => name).sort(), names.sort());

  for (const alias of aliases) {
    const { name } = tools.find((tool) => decodeURIComponent(tool.identity) === `mcp:one:${alias}`);
    assert.match(name, /^[a-z0-9_]{1,48}$/);
    await agent.call(name);
  }
  assert.deepEqual(one.marks(), aliases);
});

test("a server's new tool is announced, and can be called once it is accepted", async (t) => {
  const { one, agent } = await start(t);
  await agent.untilToolsChange(() => agent.call('one__grow'));

  assert.ok((await agent.toolNames()).includes('one__grown'));
  agent.willAnswer('accept');
  await agent.call('one__grown', { label: 'new' });
  assert.deepEqual(one.marks(), ['new']);
});

test('a server that is slow to start holds up no other, and joins later', async (t) => {
  const { scratch, agent } = await start(t, { startAfter: 'go' });
  assertSucceeded(await agent.call('two__mark', { label: 'early' }));
  assert.ok(!(await agent.toolNames()).includes('one__mark'));

  await agent.untilToolsChange(() => scratch.write('go', ''));
  assertSucceeded(await agent.call('one__mark', { label: 'late' }));
});

test('the status tool says why a server did not start', async (t) => {
  const scratch = new Scratch(t);
  const keyless = new FixtureServer(scratch, { name: 'keyless' });
  scratch.trustPolicy(
    allowAll,
    declareServer('absent', ['no-such-program']),
    new FixtureServer(scratch, { name: 'ancient', protocolVersion: '1999-01-01' }).declaration,
    new FixtureServer(scratch).declaration,
    keyless.declaration,
    'env.KEY = "${UNSET_KEY}"',
  );
  const agent = await Agent.connect(scratch);

  await until('the slowest failure', async () => /ancient/.test(await agent.status()));
  const status = await agent.status();
  for (const cause of [/absent.*no-such-program/, /ancient.*1999-01-01/, /keyless.*UNSET_KEY/]) {
    assert.match(status, cause);
  }
  assertSucceeded(await agent.call('fixture__mark', { label: 'x' }));
  assert.deepEqual(keyless.received('initialize'), []);
});

test("`env` is filled from the gate's environment, and `prefix = false` keeps names", async (t) => {
  const scratch = new Scratch(t);
  const { declaration } = new FixtureServer(scratch);
  scratch.trustPolicy(allowAll, declaration, 'env.KEY = "key ${OUTER}"', 'prefix = false');
  scratch.env.OUTER = 'decoy';
  const agent = await Agent.connect(scratch);

  assert.equal(assertSucceeded(await agent.call('variable', { name: 'KEY' })), 'key decoy');
});

test('a reload starts and drops servers, and leaves the others running', async (t) => {
  const { scratch, one, agent } = await start(t);
  const added = new FixtureServer(scratch, { name: 'added' });

  scratch.writeUserPolicy(added.declaration);
  await agent.untilListed('added__mark');
  await agent.call('added__mark', { label: 'declared' });
  scratch.writeUserPolicy('');
  await assert.rejects(agent.call('added__mark', { label: 'dropped' }), { code: -32602 });

  assert.deepEqual(added.marks(), ['declared']);
  assert.equal(one.received('initialize').length, 1);
});
