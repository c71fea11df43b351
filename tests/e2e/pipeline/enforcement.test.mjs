// What is denied does not run, and what is denied is read from the policy as it is now.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import {
  labelRule,
  testEachSource,
  testEachSourceBut,
  toolsRule,
  trustWith,
} from '../support/sources.mjs';
import { callLine, Wire } from '../support/wire.mjs';

describe('invariant 1: one choke point', () => {
  testEachSource('no way in runs a denied tool', async (source) => {
    const { scratch, subject, control } = source;
    trustWith(source, toolsRule('allow', '*'), toolsRule('deny', subject));
    const wire = await Wire.connect(scratch);

    const typed = JSON.stringify(subject.args('command'));
    assert.equal(scratch.run(['call', subject.identity, typed]).status, 1);
    assertFailed((await wire.call(...subject.with('request'))).result);
    const [name, batched] = subject.with('batch');
    wire.sendLine(`[${callLine(1, name, JSON.stringify(batched))}]`);
    assertFailed((await wire.next(Array.isArray))[0].result);
    const params = { name, arguments: subject.with('notification')[1] };
    wire.send({ method: 'tools/call', params });
    await wire.call(subject.identity, subject.args('identity as name'));
    await wire.call(subject.name.toUpperCase(), subject.args('other case'));

    assertSucceeded((await wire.call(...control.with('control'))).result);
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
    trustWith(
      source,
      toolsRule('allow', '*'),
      `rule = [{ tool = "${subject.identity}", verdict = "deny", reason = "Use the other." }]`,
    );
    const agent = await Agent.connect(scratch);

    const names = await agent.toolNames();
    assert.ok(names.includes(control.name) && !names.includes(subject.name), `${names}`);
    const result = await agent.call(...subject.with('denied'));
    assertFailed(result, subject.identity, 'toolgate.toml:2', 'Use the other.');
    assertSucceeded(await agent.call(...control.with('control')));
    assert.deepEqual(source.marks(), ['control']);
    assert.deepEqual(agent.prompts, []);
  });

  testEachSource('a tool that is denied only for some arguments is listed', async (source) => {
    const { scratch, subject } = source;
    const rule = labelRule('deny', subject, 'bad*');
    trustWith(source, toolsRule('allow', subject), rule);
    const agent = await Agent.connect(scratch);

    assert.ok((await agent.toolNames()).includes(subject.name));
    assertFailed(await agent.call(...subject.with('bad one')));
    assertSucceeded(await agent.call(...subject.with('good one')));
    assert.deepEqual(source.marks(), ['good one']);
  });

  testEachSource("an agent's table holds for that agent alone", async (source) => {
    const { scratch, subject } = source;
    const table = `[agents.reviewer]\n${toolsRule('deny', subject)}`;
    trustWith(source, toolsRule('allow', subject), table);
    const reviewer = await Agent.connect(scratch, { args: ['--agent', 'reviewer'] });
    const other = await Agent.connect(scratch);

    assertFailed(await reviewer.call(...subject.with('reviewer')));
    assertSucceeded(await other.call(...subject.with('other')));
    assert.deepEqual(source.marks(), ['other']);
  });
});

describe('invariant 6: every call is decided on the current policy', () => {
  testEachSource('an edit holds from the very next call', async (source) => {
    const { scratch, subject } = source;
    trustWith(source, toolsRule('allow', subject));
    const agent = await Agent.connect(scratch);

    assertSucceeded(await agent.call(...subject.with('before')));
    scratch.writeUserPolicy(toolsRule('deny', subject));
    assertFailed(await agent.call(...subject.with('during')), 'policy.toml:1');
    scratch.writeUserPolicy('');
    assertSucceeded(await agent.call(...subject.with('after')));
    assert.deepEqual(source.marks(), ['before', 'after']);
  });

  testEachSource('an idle agent is told when an edit changes the catalog', async (source) => {
    const { scratch, subject } = source;
    trustWith(source, toolsRule('allow', subject));
    const agent = await Agent.connect(scratch);

    await agent.untilToolsChange(() => scratch.writeUserPolicy(toolsRule('deny', subject)));
    assert.ok(!(await agent.toolNames()).includes(subject.name));
  });

  testEachSource('a deny written while the prompt is open beats the answer', async (source) => {
    const { scratch, subject, control } = source;
    trustWith(source, toolsRule('ask', subject), toolsRule('allow', control));
    const agent = await Agent.connect(scratch);
    const held = agent.holdPrompt();
    const call = agent.call(...subject.with('approved'));
    const prompt = await held;

    scratch.writeUserPolicy(toolsRule('deny', subject));
    prompt.answer('once');
    assertFailed(await call, 'policy.toml:1');
    assertSucceeded(await agent.call(...control.with('control')));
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
  // A built-in tool needs no rule, since the gate knows all its effects.
  testEachSourceBut('built-in tool')('a tool that no rule names is asked about', async (source) => {
    const { scratch, subject, control } = source;
    trustWith(source, toolsRule('allow', control));
    const agent = await Agent.connect(scratch);

    assertFailed(await agent.call(...subject.with('unknown')));
    assertSucceeded(await agent.call(...control.with('control')));
    assert.equal(agent.prompts.length, 1);
    assert.deepEqual(source.marks(), ['control']);
  });

  testEachSource('a bad policy at the start refuses service', (source) => {
    const { scratch, subject } = source;
    trustWith(source, toolsRule('allow', subject));
    const call = (label) => ['call', subject.identity, JSON.stringify(subject.args(label))];
    scratch.output(call('before'));
    scratch.writeUserPolicy('', 'tools.denny = ["*"]');

    for (const args of [['serve'], call('after')]) {
      const { status, stdout, stderr } = scratch.run(args);
      assert.deepEqual({ status, stdout }, { status: 2, stdout: '' });
      assert.match(stderr, /policy\.toml:2:\d+.*denny/);
    }
    assert.deepEqual(source.marks(), ['before']);
  });

  testEachSource('a bad reload keeps the last good policy and says so', async (source) => {
    const { scratch, subject, control } = source;
    trustWith(source, toolsRule('allow', '*'));
    scratch.writeUserPolicy(toolsRule('deny', subject));
    const agent = await Agent.connect(scratch);
    assert.equal(await agent.status(), undefined);

    scratch.writeUserPolicy('tools.deny = [');
    assertFailed(await agent.call(...subject.with('broken')));
    assertSucceeded(await agent.call(...control.with('control')));
    assert.match(await agent.status(), /policy\.toml:1:\d+/);

    scratch.writeUserPolicy('');
    assertSucceeded(await agent.call(...subject.with('mended')));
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
