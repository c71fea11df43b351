// What is denied does not run, and what is denied is read from the policy as it is now.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { Agent, assertFailed, assertSucceeded } from './support/agent.mjs';
import { Scratch } from './support/scratch.mjs';
import { FixtureServer } from './support/servers.mjs';
import { labelRule, testEachSource, toolsRule } from './support/sources.mjs';
import { callLine, Wire } from './support/wire.mjs';

describe('invariant 1: one choke point', () => {
  testEachSource('no way in runs a denied tool', async (source) => {
    const { scratch, subject, control } = source;
    scratch.trustPolicy(toolsRule('allow', '*'), toolsRule('deny', subject), source.declaration);
    const wire = await Wire.connect(scratch);

    assert.equal(scratch.run(['call', subject.identity, '{"label": "command"}']).status, 1);
    assertFailed((await wire.call(subject.name, { label: 'request' })).result);
    wire.sendLine(`[${callLine(1, subject.name, '{"label":"batch"}')}]`);
    assertFailed((await wire.next(Array.isArray))[0].result);
    const params = { name: subject.name, arguments: { label: 'notification' } };
    wire.send({ method: 'tools/call', params });
    await wire.call(subject.identity, { label: 'identity as name' });
    await wire.call(subject.name.toUpperCase(), { label: 'other case' });

    assertSucceeded((await wire.call(control.name, { label: 'control' })).result);
    assert.deepEqual(source.marks(), ['control']);
  });

  test('a wrapped server is not sent a denied call as a notification', async (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch);
    scratch.trustPolicy('tools = { allow = "mcp:wrapped:control", deny = "mcp:wrapped:mark" }');
    const agent = await Agent.connect(scratch, { args: server.wrapped('wrapped') });

    const params = { name: 'mark', arguments: { label: 'notification' } };
    await agent.client.notification({ method: 'tools/call', params });
    assertFailed(await agent.call('mark', { label: 'request' }));
    assertSucceeded(await agent.call('control', { label: 'control' }));
    assert.deepEqual(server.marks(), ['control']);
  });
});

describe('invariant 2: the catalog follows the policy', () => {
  testEachSource('a denied tool is not listed, and is refused by name and rule', async (source) => {
    const { scratch, subject, control } = source;
    scratch.trustPolicy(
      toolsRule('allow', '*'),
      `rule = [{ tool = "${subject.identity}", verdict = "deny", reason = "Use the other." }]`,
      source.declaration,
    );
    const agent = await Agent.connect(scratch);

    const names = await agent.toolNames();
    assert.ok(names.includes(control.name) && !names.includes(subject.name), `${names}`);
    const result = await agent.call(subject.name, { label: 'denied' });
    assertFailed(result, subject.identity, 'toolgate.toml:2', 'Use the other.');
    assertSucceeded(await agent.call(control.name, { label: 'control' }));
    assert.deepEqual(source.marks(), ['control']);
    assert.deepEqual(agent.prompts, []);
  });

  testEachSource('a tool that is denied only for some arguments is listed', async (source) => {
    const { scratch, subject } = source;
    const rule = labelRule('deny', subject, 'bad*');
    scratch.trustPolicy(toolsRule('allow', subject), rule, source.declaration);
    const agent = await Agent.connect(scratch);

    assert.ok((await agent.toolNames()).includes(subject.name));
    assertFailed(await agent.call(subject.name, { label: 'bad one' }));
    assertSucceeded(await agent.call(subject.name, { label: 'good one' }));
    assert.deepEqual(source.marks(), ['good one']);
  });

  testEachSource("an agent's table holds for that agent alone", async (source) => {
    const { scratch, subject } = source;
    const table = `[agents.reviewer]\n${toolsRule('deny', subject)}`;
    scratch.trustPolicy(toolsRule('allow', subject), table, source.declaration);
    const reviewer = await Agent.connect(scratch, { args: ['--agent', 'reviewer'] });
    const other = await Agent.connect(scratch);

    assertFailed(await reviewer.call(subject.name, { label: 'reviewer' }));
    assertSucceeded(await other.call(subject.name, { label: 'other' }));
    assert.deepEqual(source.marks(), ['other']);
  });
});

describe('invariant 6: every call is decided on the current policy', () => {
  testEachSource('an edit holds from the very next call', async (source) => {
    const { scratch, subject } = source;
    scratch.trustPolicy(toolsRule('allow', subject), source.declaration);
    const agent = await Agent.connect(scratch);

    assertSucceeded(await agent.call(subject.name, { label: 'before' }));
    scratch.writeUserPolicy(toolsRule('deny', subject));
    assertFailed(await agent.call(subject.name, { label: 'during' }), 'policy.toml:1');
    scratch.writeUserPolicy('');
    assertSucceeded(await agent.call(subject.name, { label: 'after' }));
    assert.deepEqual(source.marks(), ['before', 'after']);
  });

  testEachSource('an idle agent is told when an edit changes the catalog', async (source) => {
    const { scratch, subject } = source;
    scratch.trustPolicy(toolsRule('allow', subject), source.declaration);
    const agent = await Agent.connect(scratch);

    await agent.untilToolsChange(() => scratch.writeUserPolicy(toolsRule('deny', subject)));
    assert.ok(!(await agent.toolNames()).includes(subject.name));
  });

  testEachSource('a deny written while the prompt is open beats the answer', async (source) => {
    const { scratch, subject, control } = source;
    scratch.trustPolicy(toolsRule('allow', control), source.declaration);
    const agent = await Agent.connect(scratch);
    const held = agent.holdPrompt();
    const call = agent.call(subject.name, { label: 'approved' });
    const prompt = await held;

    scratch.writeUserPolicy(toolsRule('deny', subject));
    prompt.answer('once');
    assertFailed(await call, 'policy.toml:1');
    assertSucceeded(await agent.call(control.name, { label: 'control' }));
    assert.deepEqual(source.marks(), ['control']);
  });
});

describe('invariant 9: what the user picks is not a tool call', () => {
  test('prompts/get completes under deny-all, with no prompt', async (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch);
    scratch.trustPolicy(toolsRule('deny', '*'), server.declaration);
    const agent = await Agent.connect(scratch);

    assertFailed(await agent.call('fixture__mark', { label: 'denied' }));
    const { messages } = await agent.client.getPrompt({ name: 'fixture__greet' });
    assert.equal(messages[0].content.text, 'Hello from fixture.');
    assert.deepEqual(server.marks(), []);
    assert.deepEqual(agent.prompts, []);
  });
});

describe('invariant 11: unknown is never allow', () => {
  testEachSource('a tool that no rule names is asked about', async (source) => {
    const { scratch, subject, control } = source;
    scratch.trustPolicy(toolsRule('allow', control), source.declaration);
    const agent = await Agent.connect(scratch);

    assertFailed(await agent.call(subject.name, { label: 'unknown' }));
    assertSucceeded(await agent.call(control.name, { label: 'control' }));
    assert.equal(agent.prompts.length, 1);
    assert.deepEqual(source.marks(), ['control']);
  });

  testEachSource('a bad policy at the start refuses service', (source) => {
    const { scratch, subject } = source;
    scratch.trustPolicy(toolsRule('allow', subject), source.declaration);
    scratch.output(['call', subject.identity, '{"label": "before"}']);
    scratch.writeUserPolicy('', 'tools.denny = ["*"]');

    for (const args of [['serve'], ['call', subject.identity, '{"label": "after"}']]) {
      const { status, stdout, stderr } = scratch.run(args);
      assert.deepEqual({ status, stdout }, { status: 2, stdout: '' });
      assert.match(stderr, /policy\.toml:2:\d+.*denny/);
    }
    assert.deepEqual(source.marks(), ['before']);
  });

  testEachSource('a bad reload keeps the last good policy and says so', async (source) => {
    const { scratch, subject, control } = source;
    scratch.trustPolicy(toolsRule('allow', '*'), source.declaration);
    scratch.writeUserPolicy(toolsRule('deny', subject));
    const agent = await Agent.connect(scratch);
    assert.equal(await agent.status(), undefined);

    scratch.writeUserPolicy('tools.deny = [');
    assertFailed(await agent.call(subject.name, { label: 'broken' }));
    assertSucceeded(await agent.call(control.name, { label: 'control' }));
    assert.match(await agent.status(), /policy\.toml:1:\d+/);

    scratch.writeUserPolicy('');
    assertSucceeded(await agent.call(subject.name, { label: 'mended' }));
    assert.equal(await agent.status(), undefined);
    assert.deepEqual(source.marks(), ['control', 'mended']);
  });
});

describe('reading a resource', () => {
  async function start(t, rules) {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch);
    scratch.trustPolicy(rules, server.declaration);
    const agent = await Agent.connect(scratch);
    const reached = () => server.received('resources/read').map(({ params }) => params.uri);
    return { scratch, agent, reached, read: (uri) => agent.client.readResource({ uri }) };
  }

  test('asks, and reaches the server only once it is approved', async (t) => {
    const { agent, read, reached } = await start(t, '');
    agent.willAnswer('deny', 'once');

    await assert.rejects(read('fixture://note'), /host::read_resource/);
    await read('fixture://note');
    assert.deepEqual(reached(), ['fixture://note']);
  });

  test('is judged as a read when the resource is a file', async (t) => {
    const { scratch, agent, read, reached } = await start(t, 'read.deny = [".env"]');
    const project = pathToFileURL(scratch.project).href;

    await assert.rejects(read(`${project}/.env`), /toolgate\.toml:1/);
    await assert.rejects(read(`${project}/%2Eenv`), /toolgate\.toml:1/);
    await read(`${project}/notes.txt`);
    assert.deepEqual(reached(), [`${project}/notes.txt`]);
    assert.deepEqual(agent.prompts, []);
  });
});
