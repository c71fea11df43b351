// After `init --yes`, one policy holds for each CLI's MCP servers, own tools and subagents.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { Codex, forEachCli } from './support/clis.mjs';
import { Gated, kinds, promptOf } from './support/gated.mjs';
import { after } from './support/model.mjs';

async function start(t, Kind, options) {
  const cli = await Kind.start(t);
  return { cli, scratch: cli.scratch, calls: await Gated.wire(cli, options) };
}

forEachCli((Kind) => {
  test('an allowed call runs, and a denied one has no effect and names its rule', async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);

    const { results, story } = await cli.run([
      calls.ofEachKind('deny', 'allow'),
      cli.shell('mkdir unruled'),
    ]);

    for (const [index, kind] of kinds.entries()) {
      assert.deepEqual(calls.ran(kind), ['allow'], `${kind}: ${story}`);
      assert.match(results[index], /toolgate refused .*policy\.toml:\d+/);
    }
    assert.match(results[kinds.length], /marked allow/);
    assert.ok(scratch.exists('unruled'), `a call that no rule names is the CLI's affair: ${story}`);
  });

  test('an asked call waits for the approver, and runs as often as the answer says', async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);
    const approver = await Approver.start(scratch);

    const first = cli.run([calls.ofEachKind('ask'), calls.shell('ask'), calls.shell('ask')]);
    for (const [index, kind] of kinds.entries()) {
      const prompt = await promptOf(first, approver, index);
      assert.deepEqual(calls.ran(kind), [], kind);
      approver.answer(prompt, 'once');
    }
    const repeated = await promptOf(first, approver, kinds.length);
    for (const kind of kinds) assert.deepEqual(calls.ran(kind), ['ask'], kind);
    approver.answer(repeated, 'session');
    const { story } = await first;

    assert.equal(calls.ran('shell').length, 3, story);
    // The hook sees the first call as well as the gate does, and must leave it to the gate.
    const identities = approver.prompts.map(({ identity }) => identity);
    assert.deepEqual(identities.slice(0, 2), ['mcp:gated:mark', 'mcp:direct:mark']);
    assert.equal(identities.length, kinds.length + 1);
    const recorded = scratch.log().map(({ identity }) => identity);
    assert.deepEqual(recorded.sort(), [...identities, repeated.identity].sort());

    const second = cli.run([calls.shell('ask')]);
    const inNewSession = await promptOf(second, approver, identities.length);
    approver.answer(inNewSession, 'deny', 'Not on a Friday.');
    assert.match((await second).results[0], /Not on a Friday/);
    assert.equal(calls.ran('shell').length, 3);
  });

  test("with --host, the gate's tools do the work and its own are off", async (t) => {
    const { cli, scratch, calls } = await start(t, Kind, { flags: ['--host'] });
    scratch.write('allow.txt', 'old\n');

    const { story } = await cli.run([
      calls.shell('allow'),
      calls.read('allow'),
      calls.write(cli.id === 'codex' ? 'deny' : 'allow'), // Its apply_patch has no switch.
      cli.mcp('toolgate', 'read', { path: 'allow.txt' }),
      cli.mcp('toolgate', 'edit', { path: 'allow.txt', old_string: 'old', new_string: 'new' }),
      cli.mcp('toolgate', 'bash', { command: 'sh scripts/deny.sh' }),
      cli.mcp('toolgate', 'bash', { command: 'sh scripts/allow.sh' }),
    ]);

    assert.equal(scratch.read('allow.txt'), 'new\n', story);
    assert.deepEqual([calls.ran('shell'), calls.ran('read')], [['allow'], []], story);
    assert.ok(!scratch.exists('deny.txt'), story);
    const builtIn = scratch.log().filter(({ identity }) => identity.startsWith('builtin:'));
    assert.deepEqual(
      builtIn.map(({ identity }) => identity.split(':')[2]),
      ['read', 'edit', 'bash', 'bash'],
    );
  });

  test("a subagent's calls are judged too, and its launch can be denied", async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);
    const steps = ['deny', 'allow'].flatMap((one) => [calls.shell(one), calls.gated(one)]);
    const [allowed, denied] = [cli.model.task(steps), cli.model.task(steps)];
    const [launch] = [cli.subagent(denied)].flat();
    const rule = `tools.deny = "host:${cli.id}:${launch.hooked ?? launch.name.split('.').at(-1)}"`;

    const { results, story } = await cli.run([
      cli.subagent(allowed),
      after(() => scratch.trustPolicy(rule), launch),
    ]);

    assert.ok(allowed.isFinished, story);
    assert.match(results.at(-1), /toolgate refused/);
    assert.deepEqual(denied.requests, []);
    assert.deepEqual([calls.ran('shell'), calls.ran('gated')], [['allow'], ['allow']]);
  });
});

test('Codex gets no terminal to type past the hook in', { skip: Codex.skip }, async (t) => {
  const { cli, calls } = await start(t, Codex);
  const type = ({ results }) => {
    const session = Number(/session ID (\d+)/.exec(results[0])?.[1] ?? 0);
    const chars = 'sh scripts/deny.sh; exit\n';
    return { name: 'write_stdin', args: { session_id: session, chars, yield_time_ms: 30_000 } };
  };

  const { results, story } = await cli.run([
    { name: 'exec_command', args: { cmd: 'sh', tty: true, yield_time_ms: 500 } },
    type,
    calls.shell('allow'),
  ]);

  assert.deepEqual(calls.ran('shell'), ['allow'], story);
  assert.match(results[0], /TTY execution is disabled/);
});
