// Each way in which an agent changes files makes a step, and a report tells of them.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { StandInClaude } from '../support/agent-shell.mjs';
import { Agent, assertSucceeded } from '../support/agent.mjs';
import { Editor } from '../support/editor.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { UndoScratch } from '../support/undo.mjs';
import { until } from '../support/wait.mjs';

function start(t, ...policy) {
  const scratch = new UndoScratch(t, { policy });
  scratch.write('src/a.txt', 'one\n');
  scratch.write('src/deep/b.txt', 'two\n');
  return scratch;
}

describe('a step is made by', needsSandbox, () => {
  test("the gate's own tools", async (t) => {
    const scratch = start(t);
    const agent = await Agent.connect(scratch);
    for (const [tool, args] of [
      ['write', { path: 'new/folder/c.txt', content: 'three' }],
      ['edit', { path: 'src/a.txt', old_string: 'one', new_string: 'uno' }],
      ['delete', { path: 'src' }],
      ['bash', { command: 'rm -r src/deep' }],
    ]) {
      await scratch.assertUndone(async () => assertSucceeded(await agent.call(tool, args)));
      assert.equal(scratch.steps()[1].identity, `builtin::${tool}`);
    }
  });

  for (const sandbox of [true, false]) {
    test(`a server's mapped call, with sandbox = ${sandbox}`, async (t) => {
      const server = `{ command = "mcp-server-filesystem", args = ["."], sandbox = ${sandbox} }`;
      const scratch = start(t, 'tools.allow = "mcp:fs"', `servers.fs = ${server}`);
      const agent = await Agent.connect(scratch);
      for (const [tool, args] of [
        ['write_file', { path: 'src/a.txt', content: 'uno' }],
        ['move_file', { source: 'src', destination: 'lib' }],
      ]) {
        const call = async () => assertSucceeded(await agent.call(`fs__${tool}`, args));
        await scratch.assertUndone(call);
        assert.equal(scratch.steps()[1].identity, `mcp:fs:${tool}`);
      }
    });
  }

  test('calls that reach their server in the order in which they were sent', async (t) => {
    const scratch = start(t);
    const server = new FixtureServer(scratch, { sandbox: false });
    const mapping = 'effects.mark = { write = "label" }';
    scratch.writeUserPolicy('tools.allow = "mcp:fixture"', server.declaration, mapping);
    const agent = await Agent.connect(scratch);
    await agent.untilListed('fixture__mark');

    // Only the first has anything to keep.
    const first = agent.call('fixture__mark', { label: 'src/a.txt' });
    await Promise.all([first, agent.call('fixture__peek', { at: 'src/a.txt' })]);
    assert.deepEqual(
      server.received('tools/call').map(({ params }) => params.name),
      ['mark', 'peek'],
    );
  });

  test("an agent's own edit, but not by one that it never made", async (t) => {
    const scratch = start(t);
    const hook = new HookCaller(scratch, 'claude');
    const announce = (file) => hook.call('Write', { file_path: scratch.path(file), content: '' });
    await announce('src/deep/b.txt');
    assert.deepEqual(scratch.steps(), []);
    await scratch.assertUndone(async () => {
      await announce('src/a.txt');
      scratch.execute(['sh', '-c', 'echo uno >src/a.txt']);
    });
  });

  test('what a background job writes through a descriptor that it holds', async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    scratch.write('log', 'old\n');
    const job = 'until [ -e /tmp/go ]; do sleep 0.05; done; echo late >&3';
    await claude.output(`exec 3>>log; echo early >&3; { ${job}; } >/dev/null 2>&1 &`);
    await claude.output('touch /tmp/go');
    const steps = () => scratch.report(['undo', '--list']).steps;
    await until('its later step', () => steps().length === 2);

    scratch.output(['undo', '--yes', steps()[0].id]);
    assert.equal(scratch.read('log'), 'old\nearly\n');
    scratch.output(['undo', '--yes', '--session']);
    assert.equal(scratch.read('log'), 'old\n');
  });
});

describe('a report', needsSandbox, () => {
  test('tells what a session did, and a run is one too', async (t) => {
    const scratch = start(t, 'exec.ask = "deploy"');
    const agent = await Agent.connect(scratch);
    await agent.call('bash', { command: 'sed -i s/one/uno/ src/a.txt; touch brief' });
    await agent.call('bash', { command: 'rm brief src/deep/b.txt' });
    await agent.call('bash', { command: 'deploy \u001b[2J' });
    await agent.call('read', { path: '.env' });
    const session = scratch.steps()[0].session;
    scratch.shell('touch by-run');

    const report = scratch.output(['report', session.slice(0, 8)]);
    assert.match(report, /Files changed\n {2}modified {2}src.a.txt\n {2}deleted {3}\S+b.txt\n\n/);
    assert.match(report, /Programs run\n {2}rm\n {2}sed\n {2}touch\n\n/);
    assert.match(report, /Refused\n.*deploy \\x1B.*\n.*builtin::read .env \(toolgate.toml:2/);
    assert.match(scratch.output(['report']), /added +by-run[^]*Programs run\n {2}bash/);
    assert.equal(scratch.run(['report', 'none']).status, 2);
  });
});

test('an editor shows and undoes the step of a recent call', needsSandbox, async (t) => {
  const scratch = start(t);
  const agent = await Agent.connect(scratch);
  await agent.call('write', { path: 'src/a.txt', content: 'uno\n' });
  await agent.call('read', { path: 'src/a.txt' });
  const editor = await Editor.start(scratch);
  const ask = (name, params) => editor.request(`toolgate/${name}`, params);

  const [reading, { step }] = await ask('calls', {});
  assert.deepEqual([reading.step, step], [undefined, '1']);
  assert.match((await ask('changes', { step })).text, /- one\n\+ uno/);
  const { preview } = await ask('undo', { step });
  assert.ok(!(await ask('undo', { step, agreed: 'something else' })).undone);
  assert.equal(scratch.read('src/a.txt'), 'uno\n');
  assert.ok((await ask('undo', { step, agreed: preview })).undone);
  assert.equal(scratch.read('src/a.txt'), 'one\n');
});
