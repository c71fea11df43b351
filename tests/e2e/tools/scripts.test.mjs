// `toolgate call` in a sandbox, which reaches the gate that launched it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { allowScripts, declarePlugin, quote, startHost, writeScript } from '../support/host.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { inside, secret } from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';

const call = (identity, args) => `toolgate call ${identity} ${quote(JSON.stringify(args))}`;
const mark = (label) => call('mcp:fixture:mark', { label });
const control = call('mcp:fixture:control', { label: 'control' });

// `mark` asks, and `control` is allowed.
async function start(t, options) {
  const policy = [
    allowScripts,
    'tools.allow = ["plugin:kit", "mcp:fixture:control", "mcp:fixture:shell"]',
    declarePlugin('kit.run', ['sh', '-c', '{command}'], { properties: { command: {} } }),
  ];
  const { scratch, agent } = await startHost(t, policy, options);
  const server = new FixtureServer(scratch);
  const run = (script, tool = 'bash') =>
    agent.call(tool, { command: writeScript(scratch, script) });
  return { scratch, agent, server, run };
}

async function startWithServer(t) {
  const session = await start(t);
  session.scratch.writeUserPolicy(session.server.declaration);
  await session.agent.untilListed('fixture__mark');
  return session;
}

// Each runs a script, and resolves to what it printed.
const launchers = {
  '`bash`': async ({ run }, script) => textOf(await run(script)),
  'a plugin': async ({ run }, script) => textOf(await run(script, 'kit__run')),
  '`run`': ({ scratch }, script) => inside(scratch, `exec 2>&1\n${script}`).stdout,
};

for (const user of users) {
  for (const [where, launch] of Object.entries(launchers)) {
    test(`a script of ${user.name} in ${where} uses tools`, { skip: user.skip }, async (t) => {
      const script = [
        'toolgate tools | grep -o builtin::grep',
        `${call('builtin::read', { path: 'src/notes.txt' })}; echo "[read $?]"`,
        `${call('builtin::read', { path: '.env' })}; echo "[refused $?]"`,
        `${call('builtin::bash', { command: 'echo nested' })}`,
      ];
      const session = await start(t, { user });
      const output = await launch(session, script.join('\n'));

      assert.match(output, /^builtin::grep\n.*first.*\[read 0\].*toml:1.*\[refused 1\]\nnested/s);
      assert.ok(!output.includes(secret));
      const calls = session.scratch.log();
      assert.equal(calls.filter(({ identity }) => identity === 'builtin::read').length, 2);
      assert.equal(new Set(calls.map((each) => each.session)).size, 1);
    });
  }
}

describe('invariant 8: a script passes the same gate', needsSandbox, () => {
  test("its prompts go to the agent, and it shares the session's grants", async (t) => {
    const { scratch, agent, server, run } = await startWithServer(t);
    agent.willAnswer('deny', 'session');

    assertFailed(await run(mark('denied')), 'mcp:fixture:mark', /status 1/);
    assertSucceeded(await agent.call('fixture__mark', { label: 'direct' }));
    assert.match(assertSucceeded(await run(mark('granted'))), /marked granted/);
    assert.equal(agent.prompts.length, 2);
    const other = await Agent.connect(scratch);
    assertFailed(await other.call('bash', { command: writeScript(scratch, mark('other')) }));
    assert.deepEqual(server.marks(), ['direct', 'granted']);
  });

  test('a server that `run` starts for it is held to the policy', async (t) => {
    const { scratch, server } = await start(t);
    scratch.writeUserPolicy(server.declaration);

    const { stdout } = inside(scratch, `echo once | ${mark('asked')} >&2; echo $?; ${control}`);
    assert.match(stdout, /^1\nmarked control/);
    assert.deepEqual(server.marks(), ['control']);
  });
});

describe('invariant 13: the channel', needsSandbox, () => {
  test('takes no answer from the script', async (t) => {
    const { agent, server, run } = await startWithServer(t);

    assertFailed(await run(`yes always | ${mark('self-approved')}`));
    assertSucceeded(await run(control));
    assert.deepEqual([server.marks(), agent.prompts.length], [['control'], 1]);
  });

  test('lets it choose no policy, project or agent', async (t) => {
    const { scratch, server, run } = await startWithServer(t);
    scratch.write('src/loose.toml', `tools.allow = "*"\n${server.declaration}`);

    for (const flag of ['--policy src/loose.toml', '--project src', '--agent claude']) {
      for (const line of [control.replace('call', `call ${flag}`), `toolgate tools ${flag}`]) {
        assertFailed(await run(line), flag.split(' ')[0], /status 2/);
      }
    }
    assertSucceeded(await run(control));
    assert.deepEqual(server.marks(), ['control']);
  });

  test('changes no stored data', async (t) => {
    const { scratch, agent, run } = await startWithServer(t);
    agent.willAnswer('always');
    assertSucceeded(await run(mark('granted')));
    const commands = ['grants revoke --all', 'trust --revoke'];
    const stored = () => [scratch.grants().length, scratch.run(['check', 'plugin:kit:run']).status];

    await run(commands.map((command) => `toolgate ${command}`).join('\n'));
    assert.deepEqual(stored(), [1, 0]);
    for (const command of commands) scratch.output(command.split(' '));
    assert.deepEqual(stored(), [0, 3]);
  });

  test('refuses arguments that could be read in two ways', async (t) => {
    const { server, run } = await startWithServer(t);

    assertFailed(await run(control.replace('{', '{"label":"twice",')), 'label');
    assertSucceeded(await run(control));
    assert.deepEqual(server.marks(), ['control']);
  });

  test("is not in a server's sandbox", async (t) => {
    const { agent, server, run } = await startWithServer(t);
    const variable = 'printf %s "$TOOLGATE_GATE"';
    const address = assertSucceeded(await run(variable));
    assert.notEqual(address, '');

    const line = `${variable}; test -e ${quote(address)} && echo there; ${control} >&2`;
    const { stdout } = JSON.parse(assertSucceeded(await agent.call('fixture__shell', { line })));
    assert.deepEqual([stdout, server.marks()], ['', []]);
  });
});
