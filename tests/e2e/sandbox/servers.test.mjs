// Servers in their sandboxes: the kernel holds one that ignores the gate to the same policy.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { needsSandbox, withoutUserNamespaces } from '../support/machine.mjs';
import { guardedProject, landlockLosses, secret } from '../support/sandbox.mjs';
import {
  declareServer,
  filesystemCommand,
  FixtureServer,
  wrapServer,
} from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const allowAll = 'tools.allow = "*"';
const key = 'decoy-key-5a17'; // Unlike the files' secret, or the gate would mask that in results.

const machines = {
  full: {},
  landlock: { under: withoutUserNamespaces, args: ['--allow-degraded', landlockLosses] },
};

// The servers `fixture`, in a sandbox, and `free`, in none.
async function start(t, options) {
  const scratch = guardedProject(t);
  const server = new FixtureServer(scratch);
  const free = new FixtureServer(scratch, { name: 'free', sandbox: false });
  scratch.env.DECOY_API_KEY = key;
  scratch.writeUserPolicy(allowAll, server.declaration, free.declaration);
  const agent = await Agent.connect(scratch, options);
  await agent.untilListed('fixture__peek', 'free__peek');
  return {
    scratch,
    server,
    free,
    agent,
    peek: (at) => agent.call('fixture__peek', { at }),
    async assertHidden(at) {
      assertFailed(await agent.call('fixture__peek', { at }), /^(EACCES|ENOENT)$/);
      assert.equal(assertSucceeded(await agent.call('free__peek', { at })), secret);
    },
  };
}

for (const [tier, machine] of Object.entries(machines)) {
  describe(`on the ${tier} tier, a server that opens files itself`, needsSandbox, () => {
    test('reads the project, but no secret and nothing outside', async (t) => {
      const { scratch, agent, peek, assertHidden } = await start(t, machine);

      assert.equal(assertSucceeded(await peek('src/notes.txt')), 'first\n');
      for (const file of ['.env', '../home/.ssh/id_decoy', '../outside/notes.txt']) {
        await assertHidden(scratch.path(file));
      }
      const variable = await agent.call('fixture__variable', { name: 'DECOY_API_KEY' });
      assert.equal(textOf(variable), 'unset');
    });

    test('writes only where a rule allows', async (t) => {
      const { scratch, agent } = await start(t, machine);
      const files = ['markers/new', 'new', 'src/new', '../outside/new'];
      const line = `touch ${files.join(' ')}`;

      await agent.call('fixture__shell', { line });
      assert.deepEqual(files.filter((file) => scratch.exists(file)), ['markers/new']);
      await agent.call('free__shell', { line });
      assert.deepEqual(files.filter((file) => scratch.exists(file)), files);
    });

    test('cannot read .env in any call after it was replaced or created', async (t) => {
      const { scratch, server, peek, assertHidden } = await start(t, machine);

      for (const file of ['.env', '.env', 'src/.env', 'new/deep/.env', 'new/deep/.env']) {
        scratch.write(file, secret);
        await assertHidden(file);
      }
      scratch.write('../outside/moved/.env', secret);
      fs.renameSync(scratch.path('../outside/moved'), scratch.path('src/moved'));
      await assertHidden('src/moved/.env');
      assert.equal(assertSucceeded(await peek('src/notes.txt')), 'first\n');
      if (tier === 'full') assert.equal(server.received('initialize').length, 1);
    });
  });
}

describe('a declared server', needsSandbox, () => {
  test('is restarted by a rule that changes its plan, and by no other', async (t) => {
    const { scratch, server, free, peek, assertHidden } = await start(t);
    const addRule = (rule) =>
      scratch.writeUserPolicy(allowAll, rule, server.declaration, free.declaration);
    scratch.write('src/report.txt', secret);

    addRule('tools.deny = "mcp:fixture:die"');
    assert.equal(assertSucceeded(await peek('src/report.txt')), secret);
    assert.equal(server.received('initialize').length, 1);
    addRule('read.deny = "src/report.txt"');
    await assertHidden('src/report.txt');
    addRule(`read.allow = ${JSON.stringify(scratch.path('../outside'))}`);
    assert.equal(assertSucceeded(await peek('../outside/notes.txt')), secret);
    assert.equal(free.received('initialize').length, 1);
  });

  test('has a home of its own that lasts', (t) => {
    const scratch = guardedProject(t);
    const servers = ['one', 'two'].map((name) => new FixtureServer(scratch, { name }));
    scratch.writeUserPolicy(allowAll, ...servers.map(({ declaration }) => declaration));
    const shell = (name, line) =>
      JSON.parse(scratch.output(['call', `mcp:${name}:shell`, JSON.stringify({ line })])).stdout;

    shell('one', 'echo warm >~/entry');
    assert.deepEqual(['one', 'two'].map((name) => shell(name, 'cat ~/entry')), ['warm\n', '']);
    assert.ok(!scratch.exists('../home/entry'));
  });

  test('that cannot start is explained, and the advised rule mends it', async (t) => {
    const scratch = guardedProject(t);
    const server = new FixtureServer(scratch, { settings: scratch.path('../outside/notes.txt') });
    scratch.writeUserPolicy(allowAll, server.declaration);
    const agent = await Agent.connect(scratch);

    const status = await until('the status tool', () => agent.status());
    assert.match(status, /fixture.*cannot load the settings/s);
    const advice = /(?=.*read\.allow).*("\/[^"]*")/.exec(status);
    assert.ok(advice, status);
    scratch.writeUserPolicy(allowAll, server.declaration, `read.allow = ${advice[1]}`);
    await agent.untilListed('fixture__mark');
    assertSucceeded(await agent.call('fixture__mark', { label: 'mended' }));
  });

  test('does not start on a weaker tier without consent', async (t) => {
    const scratch = guardedProject(t);
    const server = new FixtureServer(scratch);
    scratch.writeUserPolicy(allowAll, server.declaration);
    const agent = await Agent.connect(scratch, { under: withoutUserNamespaces });

    assert.match(await agent.status(), new RegExp(`user namespaces.*${landlockLosses}`, 's'));
    assert.deepEqual(server.received('initialize'), []);
  });

  test('cannot do without a sandbox under lockdown', (t) => {
    const scratch = guardedProject(t);
    const server = new FixtureServer(scratch, { sandbox: false });
    const callUnder = (label) => {
      scratch.writeUserPolicy(`level = "${label}"`, allowAll, server.declaration);
      return scratch.run(['call', 'mcp:fixture:mark', JSON.stringify({ label })]);
    };

    const { stdout, stderr } = callUnder('lockdown');
    assert.match(stdout + stderr, /lockdown/);
    callUnder('standard');
    assert.deepEqual(server.marks(), ['standard']);
  });
});

describe('`serve -- CMD`', needsSandbox, () => {
  // What the server gets of a variable, a read and a write, all outside the project.
  async function reach(t, flagsFor) {
    const scratch = guardedProject(t, { policy: [allowAll] });
    scratch.env.DECOY_API_KEY = key;
    const args = new FixtureServer(scratch).wrapped('one', ...flagsFor(scratch.path('../outside')));
    const agent = await Agent.connect(scratch, { args });
    const line = 'touch ../outside/new; printf %s "$DECOY_API_KEY" >markers/variable';
    assertSucceeded(await agent.call('shell', { line }));
    return {
      variable: scratch.read('markers/variable') === key,
      read: textOf(await agent.call('peek', { at: '../outside/notes.txt' })) === secret,
      write: scratch.exists('../outside/new'),
    };
  }

  const nothing = { variable: false, read: false, write: false };
  for (const [title, flagsFor, opened] of [
    ['is sandboxed by default', () => [], {}],
    ['--env passes a variable', () => ['--env', 'DECOY_API_KEY'], { variable: true }],
    ['--read opens a folder for reading', (folder) => ['--read', folder], { read: true }],
    ['--write opens it for both', (folder) => ['--write', folder], { read: true, write: true }],
    [
      '--no-sandbox frees it',
      () => ['--no-sandbox', '--env', 'DECOY_API_KEY'],
      { variable: true, read: true, write: true },
    ],
  ]) {
    test(title, async (t) => assert.deepEqual(await reach(t, flagsFor), { ...nothing, ...opened }));
  }
});

describe('the real filesystem server, on a folder outside the project', needsSandbox, () => {
  for (const [how, isWrapped] of [['declared', false], ['wrapped', true]]) {
    test(`reads, writes and overwrites there when it is ${how}`, async (t) => {
      const scratch = guardedProject(t, { policy: [allowAll] });
      const command = [...filesystemCommand.slice(0, -1), scratch.path('../outside')];
      if (!isWrapped) scratch.writeUserPolicy(declareServer('fs', command), 'prefix = false');
      const args = isWrapped ? wrapServer('fs', command) : [];
      const agent = await Agent.connect(scratch, { args });
      const [notes, added] = ['notes.txt', 'new'].map((name) => scratch.path(`../outside/${name}`));
      agent.willAnswer('once', 'once', 'once');

      assert.equal(assertSucceeded(await agent.call('read_text_file', { path: notes })), secret);
      assert.equal(agent.prompts.length, isWrapped ? 0 : 1);
      for (const path of [notes, added]) {
        assertSucceeded(await agent.call('write_file', { path, content: 'written' }));
        assert.equal(scratch.read(path), 'written');
      }
    });
  }

  test('is not asked about a write that its sandbox would refuse', async (t) => {
    const scratch = guardedProject(t);
    scratch.writeUserPolicy(allowAll, declareServer('fs', filesystemCommand));
    const agent = await Agent.connect(scratch);
    const path = scratch.path('../outside/new');
    agent.willAnswer('once');

    assertFailed(await agent.call('fs__write_file', { path, content: '' }), /write\.allow/);
    assert.deepEqual(agent.prompts, []);
    assertSucceeded(await agent.call('fs__write_file', { path: 'new', content: '' }));
    assert.ok(scratch.exists('new') && !scratch.exists(path));
  });
});

test("`instructions` sum up the policy, then give the servers' own", needsSandbox, async (t) => {
  const rules = [allowAll, 'write.allow = "src/generated"', 'write.ask = "src/reviewed"'];
  const scratch = guardedProject(t, { policy: rules });
  const server = new FixtureServer(scratch, { instructions: 'Mark with care.' });
  const free = new FixtureServer(scratch, { name: 'free', sandbox: false });
  scratch.writeUserPolicy(server.declaration, free.declaration);
  const instructions = (await Agent.connect(scratch)).client.getInstructions();

  const [summary, rest] = instructions.split('Mark with care.');
  assert.notEqual(rest, undefined, instructions);
  for (const part of [
    /allow.*src\/generated/i,
    /ask.*src\/reviewed/i,
    /den(y|ied).*\.env/i,
    /kernel/i,
    /(?=.*\bfree\b)(?=.*checked)/i,
  ]) {
    assert.match(summary, part);
  }
});
