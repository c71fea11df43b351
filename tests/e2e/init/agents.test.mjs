// toolgate init installs each agent's hook, and with --host replaces its tools.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { assertSucceeded } from '../support/agent.mjs';
import { agentNames, HookCaller } from '../support/hook.mjs';
import { needsSandbox, withoutUserNamespaces } from '../support/machine.mjs';
import {
  absentCommand,
  clients,
  entryOf,
  json,
  userPolicy,
  WiringScratch,
} from '../support/wiring.mjs';

const plugin = '~/.config/opencode/plugins/toolgate.js';

describe('the hook', () => {
  const lineOf = {
    claude: (scratch) =>
      scratch.readJson('~/.claude/settings.json').hooks.PreToolUse[0].hooks[0].command,
    codex: (scratch) =>
      JSON.parse(/command = (".* hook codex [^"]*")/.exec(scratch.read(clients.codex.user))[1]),
    gemini: (scratch) => scratch.readJson(clients.gemini.user).hooks.BeforeTool[0].hooks[0].command,
  };

  // A copy, which can go missing.
  function wiredFromCopy(t, agent) {
    const scratch = new WiringScratch(t);
    scratch.makeFolder("~/it's here");
    fs.copyFileSync(scratch.binary, scratch.path("~/it's here/toolgate"));
    scratch.binary = scratch.path("~/it's here/toolgate");
    scratch.init(agent);
    return scratch;
  }

  for (const agent of Object.keys(lineOf)) {
    test(`${agent}'s line judges calls, and blocks once toolgate is gone`, (t) => {
      const scratch = wiredFromCopy(t, agent);
      assert.match(scratch.output(['init', agent]), /nothing to change/);
      const caller = new HookCaller(scratch, agent);
      const send = (command) =>
        scratch.execute(['sh', '-c', lineOf[agent](scratch)], {
          input: caller.input(caller.dialect.shell, { command }),
        });
      assert.equal(caller.dialect.read(JSON.parse(send('cat .env').stdout)).says, 'deny');
      assert.equal(send('git status').status, 0);
      scratch.remove(scratch.binary);
      assert.equal(send('git status').status, 2);
      assert.match(send('git status').stderr, /toolgate blocked this call/);
    });
  }

  test("opencode's plugin judges calls, and blocks once toolgate is gone", (t) => {
    const scratch = wiredFromCopy(t, 'opencode');
    scratch.write('~/plugin.mjs', scratch.read(plugin));
    const script = `
      const { Toolgate } = await import('${pathToFileURL(scratch.path('~/plugin.mjs'))}');
      const hooks = await Toolgate({ directory: process.cwd() });
      const args = { command: process.argv[1] };
      await hooks['tool.execute.before']({ tool: 'bash', sessionID: 'a', callID: 'b' }, { args });`;
    const send = (line) =>
      scratch.execute([process.execPath, '--input-type=module', '-e', script, line]);
    assert.match(send('cat .env').stderr, /read\.deny/);
    assert.equal(send('git status').status, 0);
    scratch.remove(scratch.binary);
    assert.match(send('git status').stderr, /toolgate blocked this call/);
  });

  test("Codex's terminals, which it cannot see, go off unless the user has chosen", (t) => {
    const scratch = new WiringScratch(t);
    scratch.init('codex');
    assert.match(scratch.read(clients.codex.user), /\[features\]\nunified_exec_tty = false/);
    assert.doesNotMatch(scratch.wiringOf('codex').limits.join(), /unified_exec_tty/);
    scratch.edit(clients.codex.user, (text) => text.replace('tty = false', 'tty = true'));
    assert.match(scratch.init('codex'), /nothing to change/);
    assert.match(scratch.wiringOf('codex').limits.join(), /unified_exec_tty/);
  });

  test("goes after the user's own", (t) => {
    const scratch = new WiringScratch(t);
    const own = { matcher: 'Bash', hooks: [{ type: 'command', command: 'mine' }] };
    scratch.write('~/.claude/settings.json', json({ hooks: { PreToolUse: [own], Stop: [own] } }));
    scratch.write(
      clients.codex.user,
      '[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = "mine"\n',
    );
    scratch.init();
    const { PreToolUse, Stop } = scratch.readJson('~/.claude/settings.json').hooks;
    assert.deepEqual([PreToolUse[0], PreToolUse.length, Stop], [own, 2, [own]]);
    assert.match(scratch.read(clients.codex.user), /"mine"[^]*pre_tool_use:1:0"\]\ntrusted_hash/);
  });
});

describe('--host', () => {
  const showsOff = {
    claude: ['~/.claude/settings.json', /"deny": \["Bash",.*"Write".*"WebFetch"/],
    codex: [clients.codex.user, /^web_search = "disabled"[^]*\nshell_tool = false/],
    gemini: ['~/.gemini/policies/toolgate-host.toml', /"run_shell_command"[^]*decision = "deny"/],
    opencode: [clients.opencode.user, /"bash": "deny"[^]*"webfetch": "deny"/],
  };

  for (const agent of agentNames) {
    test(`${agent} loses its own tools and gets the gate's`, needsSandbox, async (t) => {
      const scratch = new WiringScratch(t);
      scratch.write('src/a.txt', '');
      scratch.declare(agent, 'user', 'one', entryOf(absentCommand, { env: { A: '/usr' } }));
      scratch.init('--host');
      assert.match(scratch.read(showsOff[agent][0]), showsOff[agent][1]);

      const client = await scratch.connect(scratch.entry(agent, 'user', 'toolgate'));
      assert.equal(await client.status(), undefined);
      assertSucceeded(await client.call('write', { path: 'src/a.txt', content: 'new' }));
      assert.equal(scratch.read('src/a.txt'), 'new');
      assert.match(assertSucceeded(await client.call('bash', { command: 'echo ran' })), /ran/);
    });
  }

  test("opencode's one word for all tools goes on holding for the rest", (t) => {
    const scratch = new WiringScratch(t);
    scratch.write(clients.opencode.user, json({ permission: 'ask' }));
    scratch.init('--host');
    const { permission } = scratch.readJson(clients.opencode.user);
    assert.deepEqual(Object.entries(permission)[0], ['*', 'ask']);
    assert.deepEqual([permission.bash, permission['toolgate_*']], ['deny', 'allow']);
  });

  test("opencode's denies go after a rule for all tools, and back before it", (t) => {
    const scratch = new WiringScratch(t);
    const rules = () => Object.entries(scratch.readJson(clients.opencode.user).permission);
    scratch.write(clients.opencode.user, json({ permission: { bash: 'ask', '*': 'allow' } }));
    const before = rules();
    scratch.init('--host');
    assert.deepEqual(rules().slice(0, 2), [
      ['*', 'allow'],
      ['bash', 'deny'],
    ]);
    assert.equal(scratch.wiringOf('opencode').host, true);
    assert.match(scratch.init('--host'), /nothing to change/);
    scratch.edit(clients.opencode.user, (text) => `${text}\n`);
    scratch.init('--undo');
    assert.deepEqual(rules(), before);
  });

  test("doctor names what turns opencode's tools back on", (t) => {
    const scratch = new WiringScratch(t);
    scratch.init('--host', 'opencode');
    for (const settings of [
      { permission: { read: 'allow' } },
      { permission: { 're*': 'ask' } },
      { agent: { build: { permission: { read: 'allow' } } } },
    ]) {
      scratch.write('opencode.json', json(settings));
      const { host, bypasses } = scratch.wiringOf('opencode');
      assert.equal(host, false);
      assert.match(bypasses[0], /turned back on: read by opencode\.json$/);
    }
  });

  test("the agent keeps its tools where the gate's cannot be turned on", (t) => {
    const scratch = new WiringScratch(t);
    scratch.write(userPolicy, '');
    scratch.commitAll('~/.config');
    assert.equal(scratch.run(['init', '--yes', '--host', 'claude']).status, 1);
    assert.equal(scratch.readJson('~/.claude/settings.json').permissions, undefined);
  });

  test('is refused with no agent', (t) => {
    const { status, stderr } = new WiringScratch(t).run(['init', '--yes', '--host', 'cursor']);
    assert.equal(status, 2);
    assert.match(stderr, /--host needs an agent/);
  });
});

describe('opencode, where it asks about every tool', () => {
  function wired(t, permission, otherFile) {
    const scratch = new WiringScratch(t);
    const mcp = { notes: { type: 'local', command: absentCommand } };
    scratch.write(clients.opencode.user, json({ mcp, permission }));
    if (otherFile) scratch.write('~/.config/opencode/config.json', json(otherFile));
    scratch.init('opencode');
    return Object.keys(scratch.readJson(clients.opencode.user).permission);
  }

  test("stops asking about a wrapped server, but the user's other rules still win", (t) => {
    const keys = wired(t, { '*': 'ask', '*_drop': 'deny', 'notes*': 'deny' });
    assert.deepEqual(keys, ['*', 'notes_*', '*_drop', 'notes*']);
  });

  test("goes on asking where that would lift another file's rule", (t) => {
    assert.deepEqual(wired(t, { '*': 'ask' }, { permission: { '*': 'ask', '*_drop': 'deny' } }), [
      '*',
    ]);
  });
});

test('--host changes nothing where the built-in tools could not start', needsSandbox, (t) => {
  const scratch = new WiringScratch(t);
  scratch.write('~/.claude/settings.json', '{}\n');
  scratch.env.PATH = process.env.PATH;
  scratch.write(userPolicy, 'level = "lockdown"\n');
  const before = scratch.snapshot();
  const init = () =>
    scratch.run(['init', 'claude', '--yes', '--host'], { under: withoutUserNamespaces });
  const { status, stderr } = init();
  assert.equal(status, 2);
  assert.match(stderr, /no tools.*user namespace.*Nothing was changed/s);
  assert.deepEqual(scratch.snapshot(), before);

  scratch.write(userPolicy, '');
  assert.equal(init().status, 0);
  const call = ['call', 'builtin::list', '{"path": "."}'];
  assert.match(scratch.output(call, { under: withoutUserNamespaces }), /toolgate.toml/);
});

test('the weaker sandbox is shown and accepted once, until an undo', needsSandbox, (t) => {
  const scratch = new WiringScratch(t);
  scratch.env.PATH = process.env.PATH;
  scratch.write(userPolicy, '# Mine.\nask_timeout = "1m"\n');
  const inContainer = (...words) => scratch.run(words, { under: withoutUserNamespaces });
  assert.equal(inContainer('run', '--', 'true').status, 125);

  assert.match(inContainer('init', 'claude', '--yes').stdout, /weaker sandbox.*modes and times/s);
  assert.equal(inContainer('run', '--', 'true').status, 0);
  assert.match(inContainer('init', 'claude', '--yes').stdout, /nothing to change/);
  inContainer('init', '--undo', '--yes');
  assert.equal(scratch.read(userPolicy), '# Mine.\nask_timeout = "1m"\n');
});

test('explain says that the hook checks an agent\'s own tools', (t) => {
  const said = new WiringScratch(t).report(['explain']).only_checked;
  assert.match(said.at(-1), /own tools.*its hook puts each call before the gate/);
});
