// Which project files count, and what happens when one changes behind the user's back.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureHook, FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const strict = 'tools.allow = ["mcp:fixture"]\ntools.deny = ["mcp:fixture:mark"]';
const loose = 'tools.allow = ["mcp:fixture"]';

function trustedProject(t) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(strict, server.declaration);
  // An edit that drops the server's own `write.allow` tightens at once, like any other.
  scratch.writeUserPolicy(`write.allow = ${JSON.stringify(scratch.path('markers'))}`);
  return { scratch, server };
}

// The strict policy's deny holds, and its server still runs.
async function assertStrict(agent, server) {
  assertFailed(await agent.call('fixture__mark', { label: 'denied' }), 'toolgate.toml:2');
  assertSucceeded(await agent.call('fixture__control', { label: 'control' }));
  assert.deepEqual(server.marks(), ['control']);
}

describe('an untrusted file', () => {
  test('starts no server until it is trusted, and the status tool says so', async (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch);
    scratch.write('toolgate.toml', `${strict}\n${server.declaration}`);
    const agent = await Agent.connect(scratch);

    assert.deepEqual(await agent.toolNames(), ['toolgate_status']);
    assert.match(await agent.status(), /toolgate trust/);
    assert.deepEqual(server.received('initialize'), []);

    scratch.output(['trust']);
    await agent.untilListed('fixture__control');
    await assertStrict(agent, server);
    assert.equal(await agent.status(), undefined);
  });

  test('tightens, but allows nothing and runs no hook', (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch, { aliases: ['third'] });
    const hook = new FixtureHook(scratch, 'before', { tool: '*' });
    const allowed = 'tools.allow = ["mcp:fixture:mark", "mcp:fixture:control"]';
    scratch.writeUserPolicy(allowed, server.declaration);
    scratch.write('toolgate.toml', `${strict}\n${hook.declaration}`);

    const calls = ['mark', 'third', 'control'].map((label) =>
      scratch.run(['call', `mcp:fixture:${label}`, JSON.stringify({ label })]),
    );
    assert.deepEqual(calls.map((call) => call.status), [1, 1, 0]);
    assert.match(calls[2].stderr, /toolgate trust/);
    assert.deepEqual(server.marks(), ['control']);
    assert.deepEqual(hook.inputs(), []);
  });

  test('stays untrusted after `trust --dry-run`, and is so again after `--revoke`', (t) => {
    const scratch = new Scratch(t);
    scratch.write('toolgate.toml', loose);
    const statusAfter = (...args) => {
      scratch.output(['trust', ...args]);
      return scratch.run(['check', 'mcp:fixture:mark']).status;
    };

    assert.deepEqual([statusAfter('--dry-run'), statusAfter(), statusAfter('--revoke')], [3, 0, 3]);
  });
});

describe('a trusted file neither loosens nor drops its servers', () => {
  const changes = {
    loosened: ({ scratch, server }) =>
      scratch.write('toolgate.toml', `${loose}\n${server.declaration}`),
    'stripped of its servers': ({ scratch }) => scratch.write('toolgate.toml', strict),
    broken: ({ scratch }) => scratch.write('toolgate.toml', '[tools'),
    deleted: ({ scratch }) => scratch.remove('toolgate.toml'),
  };

  for (const [how, change] of Object.entries(changes)) {
    test(`when it is ${how} during a session`, async (t) => {
      const { scratch, server } = trustedProject(t);
      const agent = await Agent.connect(scratch);
      await agent.tools();
      change({ scratch, server });

      await assertStrict(agent, server);
      assert.match(await agent.status(), /toolgate\.toml/);
    });

    test(`when it is ${how} between sessions`, async (t) => {
      const { scratch, server } = trustedProject(t);
      change({ scratch, server });
      await assertStrict(await Agent.connect(scratch), server);
    });
  }

  test('when it is deleted, and the next session starts in a subfolder', async (t) => {
    const { scratch, server } = trustedProject(t);
    scratch.write('src/main.c', '');
    scratch.remove('toolgate.toml');
    await assertStrict(await Agent.connect(scratch, { cwd: 'src' }), server);
  });
});

describe('an edit to a trusted file', () => {
  test('tightens at once, and starts no server of its own', async (t) => {
    const { scratch, server } = trustedProject(t);
    const added = new FixtureServer(scratch, { name: 'added' });
    const agent = await Agent.connect(scratch);
    const rule = 'rule = [{ tool = "*", when.label = "new", verdict = "deny" }]';
    const edited = [strict, rule, server.declaration, added.declaration];
    scratch.write('toolgate.toml', edited.join('\n'));

    assertFailed(await agent.call('fixture__control', { label: 'new' }), 'toolgate.toml:3');
    await assertStrict(agent, server);
    assert.ok(!(await agent.toolNames()).includes('added__mark'));
    assert.deepEqual(added.received('initialize'), []);
  });

  test('that empties it keeps its denies and servers, and asks about the rest', (t) => {
    const { scratch } = trustedProject(t);
    scratch.write('toolgate.toml', '');
    const { tools } = JSON.parse(scratch.output(['tools', '--json']));

    assert.equal(scratch.run(['check', 'mcp:fixture:mark']).status, 1);
    assert.equal(tools.find(({ name }) => name === 'fixture__control').verdict, 'ask');
  });

  test('raises one prompt that shows the difference', async (t) => {
    const { scratch, server } = trustedProject(t);
    const agent = await Agent.connect(scratch);
    await agent.tools();
    scratch.write('toolgate.toml', `${loose}\n${server.declaration}`);

    await until('a prompt', () => agent.prompts[0]);
    await assertStrict(agent, server);
    assert.deepEqual(agent.prompts.map(choicesOf), [['deny', 'trust']]);
    assert.match(agent.prompts[0].message, /^- ?tools\.deny = /m);
  });

  test('counts once the user answers `trust`', async (t) => {
    const { scratch, server } = trustedProject(t);
    const agent = await Agent.connect(scratch);
    agent.willAnswer('trust');
    scratch.write('toolgate.toml', `${loose}\n${server.declaration}`);

    await agent.untilListed('fixture__mark');
    assertSucceeded(await agent.call('fixture__mark', { label: 'trusted' }));
    assert.deepEqual(server.marks(), ['trusted']);
    scratch.output(['check', 'mcp:fixture:mark']);
  });

  test('is not covered by an answer to the prompt for an earlier edit', async (t) => {
    const { scratch, server } = trustedProject(t);
    const agent = await Agent.connect(scratch);
    const held = agent.holdPrompt();
    scratch.write('toolgate.toml', `${strict}\n${server.declaration}\n# Only a comment.`);
    const prompt = await held;

    scratch.write('toolgate.toml', `${loose}\n${server.declaration}`);
    prompt.answer('trust');
    await agent.client.ping();
    await assertStrict(agent, server);
  });
});

describe("the root's policy holds", () => {
  function repository(t, ...committed) {
    const { scratch, server } = trustedProject(t);
    scratch.write('src/deep/main.c', '');
    scratch.git(['init']);
    scratch.git(['add', 'src', ...committed]);
    scratch.git(['commit', '--message=Start']);
    scratch.output(['trust']);
    return { scratch, server };
  }

  test('in a subfolder of a project without git', async (t) => {
    const { scratch, server } = trustedProject(t);
    scratch.write('src/deep/main.c', '');
    await assertStrict(await Agent.connect(scratch, { cwd: 'src/deep' }), server);
  });

  test('in a subfolder that has a looser policy of its own', async (t) => {
    const { scratch, server } = repository(t);
    scratch.write('src/toolgate.toml', 'tools.allow = ["*"]');
    scratch.output(['trust'], { cwd: 'src' });
    await assertStrict(await Agent.connect(scratch, { cwd: 'src/deep' }), server);
  });

  test('below a file that is untrusted, or a folder that is only called .git', async (t) => {
    const plain = trustedProject(t);
    plain.scratch.write('vendor/toolgate.toml', '');
    await assertStrict(await Agent.connect(plain.scratch, { cwd: 'vendor' }), plain.server);

    const { scratch, server } = repository(t);
    scratch.write('src/.git/x', '');
    await assertStrict(await Agent.connect(scratch, { cwd: 'src' }), server);
  });

  test('or the user is told that it does not, in a repository of its own inside it', (t) => {
    const { scratch } = repository(t);
    scratch.git(['init', 'src']);
    assert.match(scratch.run(['check', '--read', 'a'], { cwd: 'src' }).stderr, /add `--project /);
  });

  test('after another worktree trusted other text', async (t) => {
    const { scratch, server } = repository(t, 'toolgate.toml');
    scratch.git(['worktree', 'add', '../linked']);
    const agent = await Agent.connect(scratch);
    scratch.write('../linked/toolgate.toml', loose);
    scratch.output(['trust'], { cwd: '../linked' });

    await assertStrict(agent, server);
    assert.equal(await agent.status(), undefined);
  });

  test('in a submodule', async (t) => {
    const { scratch, server } = repository(t);
    scratch.git(['clone', '.', '../library']);
    scratch.git(['submodule', 'add', scratch.path('../library'), 'vendor/library']);
    await assertStrict(await Agent.connect(scratch, { cwd: 'vendor/library/src' }), server);
  });

  for (const [kind, committed] of [
    ['with its own copy of the file', ['toolgate.toml']],
    ['without the file', []],
  ]) {
    test(`in a linked worktree ${kind}`, async (t) => {
      const { scratch, server } = repository(t, ...committed);
      scratch.git(['worktree', 'add', '../linked']);
      const agent = await Agent.connect(scratch, { cwd: '../linked/src' });

      await assertStrict(agent, server);
      assert.equal(await agent.status(), undefined);
    });
  }
});
