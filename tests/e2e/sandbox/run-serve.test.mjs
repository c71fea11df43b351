// `toolgate serve` in a sandbox, which relays to the gate that launched it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { Approver, openPrompts } from '../support/approver.mjs';
import { allowScripts, quote, startHost, writeScript } from '../support/host.mjs';
import { needsSandbox, noLandlock, users } from '../support/machine.mjs';
import { commandsOf } from '../support/processes.mjs';
import { inside, landlockLosses, secret } from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { asAgent, projectWithAgents, runWords } from '../support/stand-in.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

const json = JSON.stringify;
const shellLine = (words) => words.map(quote).join(' ');
const allowed = ['control', 'variable', 'peek'].map((tool) => `mcp:fixture:${tool}`);
const policy = [`tools.allow = ${json(allowed)}`];

const greeting = {
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'a' } },
};
const greet = (words) => `echo ${quote(json(greeting))} | ${shellLine(words)}`;

// `mark` asks. Returns the command as Claude's configuration has it.
function declare(scratch, server, { file = '../home/.claude.json', flags = [], ...entry } = {}) {
  const { command = scratch.binary } = entry;
  const args = ['serve', '--agent', 'claude', ...server.wrapped('fixture', ...flags)];
  scratch.write(file, json({ mcpServers: { fixture: { command, args, ...entry } } }));
  return [command, ...args];
}

function setUp(t, { user, ...options } = {}) {
  const scratch = projectWithAgents(t, { user, policy });
  const server = new FixtureServer(scratch);
  return { scratch, server, words: declare(scratch, server, options) };
}

function connect(scratch, line, { flags, ...options } = {}) {
  const command = [...scratch.asOwner, scratch.binary, ...runWords('claude', line, flags)];
  return Agent.connect(scratch, { command, ...options });
}

for (const user of users) {
  for (const era of ['legacy', 'modern']) {
    test(`a ${era} client of ${user.name} is never asked`, { skip: user.skip }, async (t) => {
      const { scratch, server, words } = setUp(t, { user });
      const agent = await connect(scratch, shellLine(words), { era });
      agent.willAnswer('always');

      assertSucceeded(await agent.call('control', { label: 'control' }));
      assertFailed(await agent.call('mark', { label: 'unasked' }), 'nobody could be asked');
      assert.ok(!textOf(await agent.call('peek', { at: scratch.path('.env') })).includes(secret));
      const approver = await Approver.start(scratch);
      await approver.next();
      const held = agent.call('mark', { label: 'approved' });
      approver.answer(await approver.next(), 'once');
      assertSucceeded(await held);

      assert.deepEqual(agent.prompts, []);
      assert.deepEqual(server.marks(), ['control', 'approved']);
      await agent.client.close();
      assert.deepEqual(new Set(scratch.log().map((call) => call.agent)), new Set(['claude']));
    });
  }

  test(`other words of ${user.name} start nothing`, { skip: user.skip }, (t) => {
    const { scratch, server, words } = setUp(t, { user });
    const [program, serve, ...rest] = words;
    const others = [
      [program, serve, '--no-sandbox', ...rest],
      [program, serve, '--read', '/', ...rest],
      [program, serve, '--agent', 'codex'],
      [program, serve, '--policy', 'src/notes.txt'],
      [program, serve, '--no-sandbox', '--', 'touch', scratch.path('../outside/ran')],
      [...words, 'more'],
      words.map((word) => (word === 'fixture' ? 'renamed' : word)),
    ];
    for (const other of others) {
      const { status, stdout, stderr } = asAgent(scratch, 'claude', greet(other));
      assert.deepEqual({ status, stdout }, { status: 2, stdout: '' });
      assert.match(stderr, /starts only the servers of its policy/);
    }
    assert.equal(inside(scratch, greet(words)).status, 2);
    assert.ok(!scratch.exists('../outside/ran'));
    assert.equal(server.starts().length, 0);

    assert.match(asAgent(scratch, 'claude', greet(words)).stdout, /"serverInfo"/);
    assert.equal(server.starts().length, 1);
  });
}

describe('a relayed server', needsSandbox, () => {
  test("has the configuration's variables, never the sandbox's", async (t) => {
    const env = { WRITTEN: 'written', FILLED: '${OUTER}' };
    const flags = ['--env', 'WRITTEN', '--env', 'FILLED', '--env', 'WORD=${OUTER}'];
    const { scratch, words } = setUp(t, { env, flags });
    scratch.env.OUTER = 'outer';
    const sent = shellLine(words.map((word) => word.replace('${OUTER}', 'inner')));
    const agent = await connect(scratch, `env -i WRITTEN=inner FILLED=inner OUTER=inner ${sent}`);
    for (const [name, value] of [['WRITTEN', 'written'], ['FILLED', 'outer'], ['WORD', 'outer']]) {
      assert.equal(textOf(await agent.call('variable', { name })), value);
    }
  });

  test('is one that was declared before the launch', (t) => {
    const { scratch, server, words } = setUp(t, { file: 'src/later.json' });
    const line = `cp src/later.json .mcp.json; cp src/later.json ~/.claude.json; ${greet(words)}`;
    for (let run = 0; run < 2; run++) assert.equal(asAgent(scratch, 'claude', line).status, 2);
    assert.equal(server.starts().length, 0);
  });

  test("from a project's file takes an answer on a terminal, not --yes", async (t) => {
    const { scratch, server, words } = setUp(t, { file: '.mcp.json' });
    const attempt = () => asAgent(scratch, 'claude', greet(words));
    assert.match(attempt().stderr, /--yes does not cover the server "fixture"/);
    assert.equal(server.starts().length, 0);

    const terminal = new Terminal(scratch, runWords('claude', 'true', []));
    await terminal.untilShown(/fixture +toolgate serve[^]*\[no\/yes\]/);
    terminal.type('yes');
    assert.equal(await terminal.exitStatus(), 0);
    assert.equal(attempt().status, 0);

    declare(scratch, server, { file: '.mcp.json', env: { ADDED_TOKEN: secret } });
    assert.equal(attempt().status, 2);
    assert.equal(server.starts().length, 1);
  });

  test("from a project's file is covered by --yes while that is as `init` left it", (t) => {
    const scratch = projectWithAgents(t, { policy });
    const server = new FixtureServer(scratch);
    scratch.writeUserPolicy('servers.fixture.write.allow = ["markers"]');
    const [command, ...args] = server.command;
    scratch.write('.mcp.json', json({ mcpServers: { fixture: { command, args } } }));
    scratch.output(['init', '--yes', 'claude']);
    const { fixture } = JSON.parse(scratch.read('.mcp.json')).mcpServers;
    const attempt = () => asAgent(scratch, 'claude', greet([fixture.command, ...fixture.args]));
    assert.match(attempt().stdout, /"serverInfo"/);

    const starts = server.starts().length;
    fixture.args.splice(1, 0, '--no-sandbox');
    scratch.write('.mcp.json', json({ mcpServers: { fixture } }));
    assert.match(attempt().stderr, /--yes does not cover/);
    assert.equal(server.starts().length, starts);
  });

  test("is not covered by --yes once a project's file adds to the user's entry", (t) => {
    const { scratch, server, words } = setUp(t);
    const command = words.map((word) => (word === 'claude' ? 'opencode' : word));
    const entry = (fixture) => json({ mcp: { fixture } });
    scratch.write('../home/.config/opencode/opencode.json', entry({ type: 'local', command }));
    assert.equal(asAgent(scratch, 'opencode', greet(command)).status, 0);
    scratch.write('opencode.json', entry({ environment: { ADDED: '1' } }));
    assert.match(asAgent(scratch, 'opencode', greet(command)).stderr, /--yes does not cover/);
    assert.equal(server.starts().length, 1);
  });

  test('may name the gate by a symlink', (t) => {
    const { scratch, server } = setUp(t);
    const command = scratch.path('../outside/toolgate');
    fs.symlinkSync(scratch.binary, command);
    const { stdout } = asAgent(scratch, 'claude', greet(declare(scratch, server, { command })));
    assert.match(stdout, /"serverInfo"/);
  });

  test("is under the outer gate's --policy", async (t) => {
    const { scratch, server, words } = setUp(t);
    scratch.write('../strict.toml', 'tools.allow = ["mcp:fixture:mark"]');
    const flags = ['--yes', '--policy', '../strict.toml'];
    const agent = await connect(scratch, shellLine(words), { flags });
    await agent.call('control', { label: 'control' });
    await agent.call('mark', { label: 'mark' });
    assert.deepEqual(server.marks(), ['mark']);
  });

  test('is still tightened by a project around this one', async (t) => {
    const { scratch, server, words } = setUp(t);
    scratch.trustPolicy('tools.deny = ["mcp:fixture:control"]');
    scratch.writeUserPolicy('tools.allow = ["mcp:fixture"]');
    scratch.git(['init', 'inner']);
    const agent = await connect(scratch, shellLine(words), { cwd: 'inner' });
    await agent.call('control', { label: 'control' });
    await agent.call('mark', { label: 'mark' });
    assert.deepEqual(server.marks(), ['mark']);
  });

  test('is refused in a staged run', (t) => {
    const { scratch, server, words } = setUp(t);
    const { stderr } = asAgent(scratch, 'claude', greet(words), ['--yes', '--stage']);
    assert.match(stderr, /a staged run cannot call tools/);
    assert.equal(server.starts().length, 0);
  });

  test('cannot have its prompt answered from inside', async (t) => {
    const { scratch, server, words } = setUp(t);
    const agent = await connect(scratch, shellLine(words));
    assertFailed(await agent.call('mark', { label: 'a' }));
    const [{ id }] = openPrompts(scratch);
    const answer = `echo ${quote(json({ id, decision: 'always' }))} | toolgate approve --json`;
    assert.notEqual(asAgent(scratch, 'claude', answer).status, 0);
    assertFailed(await agent.call('mark', { label: 'a' }));
    assert.deepEqual([server.marks(), scratch.grants()], [[], []]);
  });

  for (const ending of ['the agent', 'the gate']) {
    test(`ends when ${ending} is killed`, async (t) => {
      const { scratch, server, words } = setUp(t);
      const serve = `(echo ${quote(json(greeting))}; sleep 1000) | ${shellLine(words)}`;
      const child = scratch.start(runWords('claude', `${serve} & read -r _; kill -9 $$`));
      await until('the server', () => server.starts().length > 0);
      if (ending === 'the gate') child.kill('SIGKILL');
      else child.stdin.write('\n');
      await until('every process to end', () => commandsOf(scratch).length === 0);
    });
  }
});

describe('plain `serve`', needsSandbox, () => {
  test("has the policy's servers under any `run`", async (t) => {
    const { scratch, server } = setUp(t);
    scratch.writeUserPolicy(server.declaration);
    const command = [scratch.binary, 'run', '--', 'toolgate', 'serve'];
    const agent = await Agent.connect(scratch, { command });
    assertSucceeded(await agent.call('fixture__control', { label: 'control' }));
    assertFailed(await agent.call('fixture__mark', { label: 'mark' }));
    assert.deepEqual([server.marks(), agent.prompts], [['control'], []]);
  });

  test('has them in `bash`', async (t) => {
    const { scratch, agent } = await startHost(t, [allowScripts]);
    const command = writeScript(scratch, greet(['toolgate', 'serve']));
    assert.match(textOf(await agent.call('bash', { command })), /"serverInfo"/);
  });

  test('cannot listen', (t) => {
    const { stderr } = inside(setUp(t).scratch, 'toolgate serve --listen 127.0.0.1:0 --no-auth');
    assert.match(stderr, /--listen cannot be used from a sandbox/);
  });
});

test('with no mounts, the PATH alone leads to the gate', { skip: noLandlock() }, async (t) => {
  const { scratch, server, words } = setUp(t);
  const flags = ['--yes', '--tier', 'landlock', '--allow-degraded', `${landlockLosses},net.off`];
  const agent = await connect(scratch, `env -i PATH="$PATH" ${shellLine(words)}`, { flags });
  assertSucceeded(await agent.call('control', { label: 'control' }));
  assert.deepEqual(server.marks(), ['control']);
  assert.equal(scratch.log().length, 1);
});
