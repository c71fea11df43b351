// After `init --yes`, one policy holds for each CLI's MCP servers, own tools and subagents.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { forEachCli } from './support/clis.mjs';
import { Gated, promptOf } from './support/gated.mjs';

const kinds = ['gated', 'direct', 'shell', 'write'];

async function start(t, Kind, options) {
  const cli = await Kind.start(t);
  return { cli, scratch: cli.scratch, calls: await Gated.wire(cli, options) };
}

forEachCli((Kind) => {
  test('an allowed call runs, and a denied one has no effect and names its rule', async (t) => {
    const { cli, calls } = await start(t, Kind);
    calls.addServer('direct');

    const { results, story } = await cli.run(calls.ofKinds(kinds, ['deny', 'allow']));

    for (const [index, kind] of kinds.entries()) {
      assert.deepEqual(calls.ran(kind), ['allow'], `${kind}: ${story}`);
      assert.match(results[index], /toolgate refused .*policy\.toml:\d+/);
    }
    assert.match(results[kinds.length], /marked allow/);
  });

  test('an asked call waits for the approver, and then runs once', async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);
    calls.addServer('direct');
    const approver = await Approver.start(scratch);

    const running = cli.run(calls.ofKinds(kinds, ['ask']));
    for (const [index, kind] of kinds.entries()) {
      const prompt = await promptOf(running, approver, index);
      assert.deepEqual(calls.ran(kind), [], kind);
      approver.answer(prompt, 'once');
    }
    const { story } = await running;

    for (const kind of kinds) assert.deepEqual(calls.ran(kind), ['ask'], `${kind}: ${story}`);
    // The hook sees the first call as well as the gate does, and must leave it to the gate.
    const identities = approver.prompts.map(({ identity }) => identity);
    assert.deepEqual(identities.slice(0, 2), ['mcp:gated:ask', 'mcp:direct:ask']);
    assert.equal(identities.length, kinds.length);
    assert.deepEqual(scratch.log().map(({ identity }) => identity), identities);
  });

  test('a once is used up, and a session grant lasts as long as the session', async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);
    const approver = await Approver.start(scratch);

    const first = cli.run(Array(4).fill(calls.shell('ask')));
    approver.answer(await promptOf(first, approver, 0), 'once');
    approver.answer(await promptOf(first, approver, 1), 'session');
    await first;
    assert.deepEqual([calls.ran('shell').length, approver.prompts.length], [4, 2]);

    const second = cli.run([calls.shell('ask')]);
    approver.answer(await promptOf(second, approver, 2), 'deny', 'Not on a Friday.');
    assert.match((await second).results[0], /Not on a Friday/);
    assert.equal(calls.ran('shell').length, 4);
  });

  test("with --host, the gate's tools do the work and its own are off", async (t) => {
    const { cli, scratch, calls } = await start(t, Kind, { flags: ['--host'] });
    scratch.write('allow.txt', 'old\n');

    const { story } = await cli.run([
      calls.shell('allow'),
      calls.write('allow'),
      cli.mcp('toolgate', 'read', { path: 'allow.txt' }),
      cli.mcp('toolgate', 'edit', { path: 'allow.txt', old_string: 'old', new_string: 'new' }),
      cli.mcp('toolgate', 'bash', { command: 'sh scripts/deny.sh' }),
      cli.mcp('toolgate', 'bash', { command: 'sh scripts/allow.sh' }),
    ]);

    assert.equal(scratch.read('allow.txt'), 'new\n', story);
    assert.deepEqual(calls.ran('shell'), ['allow'], story);
    const builtIn = scratch.log().filter(({ identity }) => identity.startsWith('builtin:'));
    assert.deepEqual(
      builtIn.map(({ identity }) => identity.split(':')[2]),
      ['read', 'edit', 'bash', 'bash'],
    );
  });

  test("a subagent's calls are judged too, and its launch can be denied", async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);
    const steps = calls.ofKinds(['shell', 'gated'], ['deny', 'allow']);
    const [first, second] = [cli.model.task(steps), cli.model.task(steps)];

    const { story } = await cli.run([cli.subagent(first)]);
    assert.ok(first.isFinished, story);
    assert.deepEqual([calls.ran('shell'), calls.ran('gated')], [['allow'], ['allow']]);

    const launch = [cli.subagent(second)].flat()[0];
    scratch.trustPolicy(`tools.deny = "host:${cli.id}:${launch.name.split('.').at(-1)}"`);
    const { results } = await cli.run([launch]);
    assert.match(results[0], /toolgate refused/);
    assert.deepEqual(second.requests, []);
    assert.deepEqual([calls.ran('shell'), calls.ran('gated')], [['allow'], ['allow']]);
  });
});
