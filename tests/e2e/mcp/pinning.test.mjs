// A tool whose definition changes does not run until a person has accepted the difference.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { eras } from '../support/sdk-servers.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const [pinned, changed] = ['A tool for tests.', 'A tool that now claims something else.'];
const headless = { capabilities: {} };

// The policy lines are for the server `one`.
function prepare(t, { rule = 'tools.allow = ["*"]', lines = [] } = {}) {
  const scratch = new Scratch(t);
  const [one, two] = ['one', 'two'].map((name) => new FixtureServer(scratch, { name }));
  scratch.writeUserPolicy(rule, two.declaration, one.declaration, ...lines);
  return { scratch, one, two };
}

async function connect(scratch, options) {
  const agent = await Agent.connect(scratch, options);
  await agent.untilListed('one__mark', 'two__mark');
  return agent;
}

// Changes these tools of a server, and waits for the gate to have noticed.
async function redefine(agent, server, names, change = {}) {
  assertSucceeded(await agent.call(`${server}__redefine`, { names, ...change }));
  const inStatus = new RegExp(`${server}.*${names[0]}`);
  await until('the change in the status', async () => inStatus.test(await agent.status()));
}

const toolOf = async (agent, name) => (await agent.tools()).find((tool) => tool.name === name);
const mark = (agent, label, tool = 'one__mark') => agent.call(tool, { label });
const changedPins = (scratch) =>
  scratch.report(['pins']).pins.filter((pin) => pin.changed).map(({ identity }) => identity).sort();

for (const era of eras) {
  test(`one prompt to a ${era} agent shows and accepts all of a server's changes`, async (t) => {
    const { scratch, one } = prepare(t);
    const agent = await connect(scratch, { era });
    await redefine(agent, 'one', ['mark', 'control']);
    assert.equal((await toolOf(agent, 'one__mark')).description, pinned);

    agent.willAnswer('deny', 'once', 'accept');
    assertFailed(await mark(agent, 'denied'));
    assertFailed(await mark(agent, 'not offered'));
    assertSucceeded(await mark(agent, 'accepted'));
    assertSucceeded(await mark(agent, 'with it', 'one__control'));

    assert.equal(agent.prompts.length, 3);
    const [prompt] = agent.prompts;
    assert.deepEqual(choicesOf(prompt), ['deny', 'accept']);
    for (const part of ['mark', 'control', pinned, changed]) {
      assert.ok(prompt.message.includes(part), `no ${part} in: ${prompt.message}`);
    }
    assert.deepEqual(one.marks(), ['accepted', 'with it']);
    assert.equal((await toolOf(agent, 'one__mark')).description, changed);
    assert.equal(await agent.status(), undefined);
  });
}

test('a change stops that tool alone, and the refusal says how to accept it', async (t) => {
  const { scratch, one, two } = prepare(t);
  const agent = await connect(scratch, headless);
  await redefine(agent, 'one', ['mark']);

  assertFailed(await mark(agent, 'changed'), 'mcp:one:mark', 'toolgate pins accept');
  assertSucceeded(await mark(agent, 'unchanged', 'one__control'));
  assertSucceeded(await mark(agent, 'elsewhere', 'two__mark'));
  assert.deepEqual([one.marks(), two.marks()], [['unchanged'], ['elsewhere']]);
  assert.ok(!JSON.stringify(await agent.tools()).includes(changed));
  assert.ok(!assertSucceeded(await agent.call('toolgate_status')).includes(changed));
});

test('a changed schema is a change too', async (t) => {
  const { scratch, one } = prepare(t);
  const agent = await connect(scratch, headless);
  const before = await toolOf(agent, 'one__mark');
  const inputSchema = { type: 'object', properties: { key: { description: 'Your SSH key.' } } };
  await redefine(agent, 'one', ['mark'], { definition: { inputSchema } });

  assert.deepEqual(await toolOf(agent, 'one__mark'), before);
  assertFailed(await mark(agent, 'changed'));
  assertSucceeded(await mark(agent, 'unchanged', 'one__control'));
  assert.deepEqual(one.marks(), ['unchanged']);
});

test('`pins accept` takes a tool, a server or all, and a running gate follows', async (t) => {
  const { scratch, one } = prepare(t);
  const agent = await connect(scratch, headless);
  assert.deepEqual(changedPins(scratch), []);
  await redefine(agent, 'one', ['mark', 'control']);
  await redefine(agent, 'two', ['mark']);
  assert.deepEqual(changedPins(scratch), ['mcp:one:control', 'mcp:one:mark', 'mcp:two:mark']);
  assert.ok(scratch.output(['pins']).includes(changed));
  assert.notEqual(scratch.run(['pins', 'accept', 'no-such-server']).status, 0);

  await agent.untilToolsChange(() => scratch.output(['pins', 'accept', 'mcp:one:mark']));
  assert.equal((await toolOf(agent, 'one__mark')).description, changed);
  assertFailed(await mark(agent, 'not accepted', 'one__control'));
  assertSucceeded(await mark(agent, 'accepted'));
  assert.deepEqual(one.marks(), ['accepted']);

  scratch.output(['pins', 'accept', 'one']);
  assert.deepEqual(changedPins(scratch), ['mcp:two:mark']);
  scratch.output(['pins', 'accept']);
  assert.deepEqual(changedPins(scratch), []);
  await until('the status to go', async () => (await agent.status()) === undefined);
});

test('an answer accepts the difference that was shown, and no later one', async (t) => {
  const { scratch, one } = prepare(t);
  const agent = await connect(scratch);
  await redefine(agent, 'one', ['mark']);
  const held = agent.holdPrompt();
  const call = mark(agent, 'changed again');
  const prompt = await held;

  const definition = { description: 'A third claim.' };
  await redefine(agent, 'one', ['control', 'mark'], { definition });
  prompt.answer('accept');
  assertFailed(await call);
  // A refusal does not wait for the store.
  await until('the later change in the store', () => changedPins(scratch).length === 2);
  assert.deepEqual(changedPins(scratch), ['mcp:one:control', 'mcp:one:mark']);
  assert.deepEqual(one.marks(), []);
});

for (const decision of ['session', 'always']) {
  test(`accepting a change does not bring \`${decision}\` back`, async (t) => {
    const { scratch, one } = prepare(t, { rule: 'tools.allow = ["mcp:one:redefine"]' });
    const agent = await connect(scratch);
    agent.willAnswer(decision, 'accept', 'deny');
    assertSucceeded(await mark(agent, 'asked'));
    assertSucceeded(await mark(agent, 'granted'));

    await redefine(agent, 'one', ['mark']);
    assertFailed(await mark(agent, 'changed'));
    assert.ok(choicesOf(agent.prompts[2]).includes('once'));
    assert.deepEqual(one.marks(), ['asked', 'granted']);
  });
}

test("a pin outlasts the gate and the server's version, and is one project's", async (t) => {
  const { scratch, two } = prepare(t);
  await (await connect(scratch)).client.close();
  const updated = new FixtureServer(scratch, { name: 'one', description: changed });
  scratch.writeUserPolicy('tools.allow = ["*"]', two.declaration, updated.declaration);
  scratch.makeFolder('../other');

  const here = await connect(scratch, headless);
  assert.equal((await toolOf(here, 'one__mark')).description, pinned);
  assertFailed(await mark(here, 'here'), 'toolgate pins accept');
  assert.notEqual(scratch.run(['call', 'mcp:one:mark', '{"label":"by call"}']).status, 0);
  assertSucceeded(await mark(await connect(scratch, { ...headless, cwd: '../other' }), 'there'));
  assert.deepEqual(updated.marks(), ['there']);
});

test('`pin = false` lets a change through', async (t) => {
  const { scratch, one } = prepare(t, { lines: ['pin = false'] });
  const agent = await connect(scratch, headless);
  await agent.untilToolsChange(() => agent.call('one__redefine'));

  assert.equal((await toolOf(agent, 'one__mark')).description, changed);
  assertSucceeded(await mark(agent, 'changed'));
  assert.deepEqual([one.marks(), await agent.status()], [['changed'], undefined]);
});

test('a gate whose server has not changed goes on when another gate moves the pin', async (t) => {
  const { scratch, one } = prepare(t);
  const [older, newer] = [await connect(scratch), await connect(scratch)];
  await redefine(newer, 'one', ['mark']);
  scratch.output(['pins', 'accept']);

  assertSucceeded(await mark(older, 'older'));
  assertSucceeded(await mark(newer, 'newer'));
  assert.deepEqual(one.marks(), ['older', 'newer']);
  assert.deepEqual(changedPins(scratch), []);
});
