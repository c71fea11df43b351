// Tasks in both forms, between agents and servers that have either or none.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { conformanceHandler } from '../official/fixture/http.mjs';
import { tasks, tasksExtension } from '../official/fixture/tasks.mjs';
import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { Approver } from '../support/approver.mjs';
import { HttpWire, Listener, tokens } from '../support/listener.mjs';
import { Scratch } from '../support/scratch.mjs';
import { runExample, startExampleServer } from '../support/sdk-examples.mjs';
import { FixtureHook, FixtureServer } from '../support/servers.mjs';
import { Site } from '../support/sites.mjs';
import { until } from '../support/wait.mjs';

const withTasks = { extensions: { [tasksExtension]: {} } };
const allowAll = 'tools.allow = ["mcp:*", "host::sampling"]';

// Each resolves to the flags of `serve`, and a call that becomes a task at that server.
const servers = {
  async core(scratch) {
    const { url } = await startExampleServer(scratch, 'simpleStreamableHttp');
    const flags = ['--name', 'far', '--url', url];
    return { flags, name: 'delay', args: { duration: 200 }, says: /Completed 200ms/ };
  },
  async extension(scratch) {
    // Or the gate would open a session with it for an agent that has one.
    const handler = (request, response) =>
      request.headers['mcp-method']
        ? conformanceHandler(request, response)
        : response.writeHead(400).end();
    const site = await Site.start(scratch, { handler });
    const flags = ['--name', 'far', '--url', site.url('127.0.0.1', '/mcp')];
    return {
      flags,
      name: 'slow_compute',
      args: { seconds: 0.2, label: 'it' },
      says: /Computed it/,
    };
  },
};

async function start(t, form, ...rules) {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy(allowAll, ...rules);
  const server = await servers[form](scratch);
  return { scratch, ...server, listener: await Listener.start(scratch, server.flags) };
}

// Each makes a call as a task, and resolves to {taskId, result()}.
const agents = {
  async core(wire, name, args) {
    const made = await wire.request('tools/call', { name, arguments: args, task: {} });
    const { taskId } = made.result.task;
    return { taskId, result: async () => (await wire.request('tasks/result', { taskId })).result };
  },
  async extension(wire, name, args) {
    const { resultType, taskId } = (await wire.call(name, args)).result;
    assert.equal(resultType, 'task');
    const ended = async () => (await wire.request('tasks/get', { taskId })).result.result;
    return { taskId, result: () => until('the task to end', ended) };
  },
};

const connect = (listener, form, token) =>
  HttpWire.connect(listener, form === 'core' ? 'legacy' : 'modern', {
    capabilities: withTasks,
    token,
  });

for (const serverForm of Object.keys(servers)) {
  test(`an agent with no tasks gets the result of a server's: ${serverForm}`, async (t) => {
    const { scratch, listener, name, args, says } = await start(t, serverForm);
    const agent = await Agent.connect(scratch, { listener });
    await agent.untilListed(name);
    assert.match(assertSucceeded(await agent.call(name, args)), says);
  });

  for (const agentForm of Object.keys(agents)) {
    test(`a task is judged, and is its session's: ${agentForm} to ${serverForm}`, async (t) => {
      const { scratch, listener, name, args, says } = await start(t, serverForm);
      const hook = new FixtureHook(scratch, 'after', { tool: 'mcp:far' });
      scratch.makeFolder('markers');
      scratch.writeUserPolicy(allowAll, hook.declaration);
      const wire = await connect(listener, agentForm);
      const { taskId, result } = await agents[agentForm](wire, name, args);

      const stranger = await connect(listener, agentForm, tokens[1]);
      for (const method of ['tasks/get', 'tasks/cancel']) {
        assert.equal((await stranger.request(method, { taskId })).error.code, -32602);
      }
      assert.match(textOf(await result()), says);
      assert.match(JSON.stringify(hook.inputs()), says);
      await until('its record', () => scratch.log()[0].outcome === 'ok');
      assert.equal(scratch.log().length, 1);
    });
  }
}

for (const form of Object.keys(agents)) {
  test(`a cancelled task is cancelled at its server: ${form}`, async (t) => {
    const { listener } = await start(t, 'extension');
    const wire = await connect(listener, form);
    const known = tasks.size;
    const { taskId } = await agents[form](wire, 'slow_compute', { seconds: 600 });
    const atServer = await until("the server's task", () => [...tasks.values()][known]);
    const polls = t.mock.getter(atServer, 'state');
    await until('a poll', () => polls.mock.callCount() > 0);
    await wire.request('tasks/cancel', { taskId });
    await until('its end there', () => atServer.state.status === 'cancelled');
    assert.equal((await wire.request('tasks/get', { taskId })).result.status, 'cancelled');
  });

  test(`a call that waits for approval is a task: ${form}`, async (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch, { only: ['mark'] });
    const listener = await Listener.start(scratch, server.wrapped('fixture'));
    const approver = await Approver.start(scratch);
    const wire = await connect(listener, form);
    for (const label of ['deny', 'once']) {
      const { result } = await agents[form](wire, 'mark', { label });
      const prompt = await approver.next();
      assert.deepEqual(server.marks(), []);
      approver.answer(prompt, label);
      (label === 'deny' ? assertFailed : assertSucceeded)(await result());
    }
    assert.deepEqual(server.marks(), ['once']);
  });
}

test('a denied task never starts at its server', async (t) => {
  const deny = '[[rule]]\ntool = "mcp:far"\nwhen.label = "no"\nverdict = "deny"';
  const { listener } = await start(t, 'extension', deny);
  const wire = await connect(listener, 'core');
  const known = tasks.size;
  for (const label of ['no', 'yes']) {
    const { result } = await agents.core(wire, 'slow_compute', { seconds: 0.01, label });
    (label === 'no' ? assertFailed : assertSucceeded)(await result());
  }
  assert.equal(tasks.size, known + 1);
});

test("the gate's prompt and a task's question reach the SDK's client of tasks", async (t) => {
  const scratch = new Scratch(t);
  const { flags } = await servers.extension(scratch);
  const capabilities = { elicitation: {}, tasks: {} };
  const agent = await Agent.connect(scratch, { args: flags, capabilities });
  await agent.untilListed('confirm_delete');
  agent.willAnswer('once', { action: 'accept', content: { confirm: true } });
  const params = { name: 'confirm_delete', arguments: { filename: 'a.txt' } };
  const messages = [];
  for await (const message of agent.client.experimental.tasks.callToolStream(params)) {
    messages.push(message);
  }
  assert.equal(messages[0].type, 'taskCreated');
  assert.equal(textOf(messages.at(-1).result), 'Deleted a.txt.');
  assert.match(agent.prompts[1].message, /^\[server far\]/);
});

test("the SDK's interactive example of tasks runs through the gate", async (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy(allowAll);
  const server = await startExampleServer(scratch, 'simpleTaskInteractive');
  const gate = await Listener.start(scratch, ['--no-auth', '--name', 'far', '--url', server.url]);
  const client = runExample(scratch, 'client/simpleTaskInteractiveClient', gate.url);
  await client.untilShown(/Your response/);
  client.child.stdin.write('y\n');
  await client.untilShown(/Demo complete/);
  assert.match(client.output, /Task created[^]*Result: Deleted 'important.txt'[^]*Haiku:/);
});
