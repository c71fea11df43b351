// What `toolgate hook` answers. The tests in agents/ show what the real CLIs make of it.
// It is wired by hand here, so no sandbox holds a command, and none is answered with allow.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { Approver, answerLater, openPrompts } from '../support/approver.mjs';
import { HookCaller, agentNames } from '../support/hook.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureHook } from '../support/servers.mjs';

const rules = 'exec = { allow = ["make"], ask = ["deploy"], deny = ["git push"] }';

function start(t, agent, ...policy) {
  const scratch = new Scratch(t);
  scratch.trustPolicy(rules, ...policy);
  return { scratch, hook: new HookCaller(scratch, agent) };
}

for (const agent of agentNames) {
  describe(agent, () => {
    // The first answer has a notice, and opencode's plugin takes none without a word to go on.
    const firstAnswer = agent === 'opencode' ? 'allow' : 'nothing';

    test('rules deny, and what they allow or leave open is left to the agent', async (t) => {
      const { scratch, hook } = start(t, agent, `agents.${agent}.exec.deny = ["make clean"]`);
      assert.equal(await hook.says('make all'), firstAnswer);
      assert.equal(await hook.says('make && other'), 'nothing');
      assert.equal(await hook.says('make clean'), 'deny');
      const { says, reason } = await hook.shell('other; git push');
      assert.equal(says, 'deny');
      assert.match(reason, new RegExp(`host:${agent}:${hook.dialect.shell}.*toolgate.toml:1`));
      assert.deepEqual(
        scratch.log().map((call) => [call.call, call.agent, call.verdict, call.outcome]),
        [
          [1, agent, 'allow', 'passed'],
          [2, agent, 'ask', 'passed'],
          [3, agent, 'deny', 'refused'],
          [4, agent, 'deny', 'refused'],
        ],
      );
    });

    test('with no policy at all it says nothing', async (t) => {
      const scratch = new Scratch(t);
      const hook = new HookCaller(scratch, agent);
      assert.equal(await hook.says('cat ~/.ssh/id_rsa'), 'nothing');
      scratch.writeUserPolicy('');
      assert.equal(await hook.says('cat ~/.ssh/id_rsa'), 'deny');
    });

    test('an ask is held, and a session answer lasts across processes', async (t) => {
      const { scratch, hook } = start(t, agent);
      const approver = await Approver.start(scratch);
      const first = hook.says('deploy');
      approver.answer(await approver.next(), 'session');
      assert.equal(await first, firstAnswer);
      assert.equal(await hook.says('deploy'), 'nothing');
      assert.equal(approver.prompts.length, 1);
      assert.deepEqual(scratch.grants(), []);

      const other = hook.shell('deploy', { session: 'two' });
      approver.answer(await approver.next(), 'deny', 'not today');
      assert.match((await other).reason, /denied it.*not today/s);
    });

    test('bad input and a broken policy block', async (t) => {
      const scratch = new Scratch(t);
      const hook = new HookCaller(scratch, agent);
      const good = hook.input(hook.dialect.shell, { command: 'make' });
      const bad = ['', '{', '[]', '{}', `${good}x`, good.replace('{', '{"cwd":"/",')];
      bad.push(hook.input('', {}), hook.input('a', 'text'), hook.input('a', {}, { cwd: 'a' }));
      for (const input of bad) assert.equal((await hook.send(input)).says, 'blocked', input);
      assert.equal((await hook.send(good)).says, 'nothing');
      scratch.write('toolgate.toml', 'exec.alow = []');
      assert.match((await hook.send(good)).reason, /blocked: toolgate.toml:1/);
    });
  });
}

test('a broken edit leaves the trusted copy in force', async (t) => {
  const { scratch, hook } = start(t, 'claude');
  scratch.write('toolgate.toml', '[');
  assert.deepEqual([await hook.says('make'), await hook.says('git push')], ['nothing', 'deny']);
});

test('a deadline blocks, whatever the hook waits for', async (t) => {
  const { scratch, hook } = start(t, 'codex');
  const unfed = await hook.send(undefined, { flags: ['--deadline', '200ms'] });
  assert.deepEqual([unfed.says, /deadline/.test(unfed.reason)], ['blocked', true]);
  await Approver.start(scratch);
  const unanswered = await hook.shell('deploy', { flags: ['--deadline', '3s'] });
  assert.match(unanswered.reason, /nobody answered|deadline/);
});

test('a hook that is told to end blocks', async (t) => {
  const { scratch, hook } = start(t, 'codex');
  const approver = await Approver.start(scratch);
  const answer = hook.says('deploy');
  await approver.next();
  hook.lastChild.kill('SIGTERM');
  assert.equal(await answer, 'blocked');
});

test('input past the limit is refused by name', async (t) => {
  const { hook } = start(t, 'codex');
  assert.match((await hook.send(' '.repeat(65 << 20))).reason, /limit of 64 MiB/);
});

test('a call that cannot be recorded is refused', async (t) => {
  const { scratch, hook } = start(t, 'claude');
  scratch.write(path.join(scratch.state, 'audit'), '');
  assert.match((await hook.shell('make')).reason, /no call runs without a record/);
});

test('with nobody there, a later answer covers the retry, once', async (t) => {
  const { scratch, hook } = start(t, 'codex');
  assert.match((await hook.shell('deploy')).reason, /toolgate approve/);
  answerLater(scratch, openPrompts(scratch)[0], 'once');
  assert.equal(await hook.says('deploy', { session: 'two' }), 'deny');
  assert.deepEqual([await hook.says('deploy'), await hook.says('deploy')], ['nothing', 'deny']);
});

test('a deny written while the call is held beats the answer', async (t) => {
  const { scratch, hook } = start(t, 'gemini');
  const approver = await Approver.start(scratch);
  const answer = hook.shell('deploy');
  const prompt = await approver.next();
  scratch.writeUserPolicy('exec.deny = ["deploy"]');
  approver.answer(prompt, 'once');
  assert.match((await answer).reason, /Denied: exec deploy/);
});

test("a call's folder chooses the policy only where the agent's has none", async (t) => {
  const { scratch, hook } = start(t, 'codex');
  assert.equal(await hook.says('git push', { cwd: scratch.root }), 'deny');
  assert.equal(await hook.says('git push', { under: ['env', '-C', scratch.home] }), 'deny');
  const elsewhere = { cwd: scratch.root, under: ['env', '-C', scratch.home] };
  assert.equal(await hook.says('git push', elsewhere), 'nothing');
});

test('what the gate cannot be sure of is not left to the agent', async (t) => {
  const { hook } = start(t, 'codex');
  assert.match((await hook.shell('g=git; $g push')).reason, /needs approval/);
});

describe('Claude Code', () => {
  test('asks by itself, unless it is headless and an approver is there', async (t) => {
    const { scratch, hook } = start(t, 'claude');
    const asked = await hook.shell('deploy');
    assert.deepEqual([asked.says, /toolgate.toml:1/.test(asked.reason)], ['ask', true]);
    assert.equal(await hook.says('deploy', { permission_mode: 'unheardOf' }), 'deny');

    const approver = await Approver.start(scratch);
    await approver.next(); // That of the refused call.
    const under = ['env', 'CLAUDE_CODE_ENTRYPOINT=cli'];
    assert.equal(await hook.says('deploy', { under }), 'ask');
    const headless = hook.says('deploy now');
    approver.answer(await approver.next(), 'once');
    assert.equal(await headless, 'nothing');
  });

  test('an allow never lifts its plan mode or its sandbox', async (t) => {
    const { hook } = start(t, 'claude', 'tools.allow = ["*"]');
    assert.equal(await hook.says('make', { permission_mode: 'plan' }), 'nothing');
    const unconfined = { command: 'make', dangerouslyDisableSandbox: true };
    assert.equal((await hook.call('Bash', unconfined)).says, 'nothing');
    assert.equal((await hook.call('AskUserQuestion', {})).says, 'nothing');
    assert.equal((await hook.call('WebSearch', {})).says, 'allow');
  });

  test('its plans are left to it, but not its settings', async (t) => {
    const { scratch, hook } = start(t, 'claude');
    const says = async (file) =>
      (await hook.call('Write', { file_path: path.join(scratch.home, '.claude', file) })).says;
    assert.deepEqual([await says('plans/a.md'), await says('CLAUDE.md')], ['nothing', 'ask']);
  });

  test('its answer tool passes under deny-all', async (t) => {
    const { scratch, hook } = start(t, 'claude', 'tools.deny = ["*"]');
    assert.equal((await hook.call('StructuredOutput', { path: '~/.ssh' })).says, 'allow');
    assert.equal((await hook.call('Agent', {})).says, 'deny');
    assert.equal(scratch.log()[0].identity, 'host::StructuredOutput');
  });

  test("a shell that has left the project stays under the project's policy", async (t) => {
    const { scratch, hook } = start(t, 'claude');
    const under = ['env', '-C', scratch.root, `CLAUDE_PROJECT_DIR=${scratch.project}`];
    assert.equal(await hook.says('git push', { cwd: scratch.root, under }), 'deny');
    assert.equal(await hook.says('make', { cwd: scratch.root, under }), 'ask');
  });
});

describe('MCP tools', () => {
  const policy = 'tools = { allow = ["mcp:*:get"], deny = ["mcp:*:drop-*", "mcp:gated:wipe"] }';
  const gated = { command: '/opt/toolgate', args: ['serve', '--name', 'gated', '--', 'server'] };
  const direct = { command: 'server', args: [] };
  const asLocal = ({ command, args }) => ({ type: 'local', command: [command, ...args] });
  const asTable = ({ command, args }) => `command = "${command}"\nargs = ${JSON.stringify(args)}`;
  const setups = {
    claude: {
      file: ['.claude.json', JSON.stringify({ mcpServers: { gated, 'my-db': direct } })],
      name: (server, tool) => [
        `mcp__${server}__${tool}`,
        { mcp_server: { name: server, source: 'user' } },
      ],
    },
    codex: {
      file: [
        '.codex/config.toml',
        `[mcp_servers.gated]\n${asTable(gated)}\n[mcp_servers.my-db]\n${asTable(direct)}`,
      ],
      name: (server, tool) => [`mcp__${server}__${tool}`.replaceAll('-', '_')],
    },
    gemini: {
      file: ['.gemini/settings.json', '{}'],
      name: (server, tool) => [
        `mcp_${server}_${tool}`,
        { mcp_context: { server_name: server, tool_name: tool, ...({ gated }[server] ?? direct) } },
      ],
    },
    opencode: {
      file: [
        '.config/opencode/opencode.json',
        JSON.stringify({ mcp: { gated: asLocal(gated), 'my-db': asLocal(direct) } }),
      ],
      name: (server, tool) => [`${server}_${tool}`],
    },
  };

  for (const [agent, { file, name }] of Object.entries(setups)) {
    test(`${agent}: one behind a gate is left to it, and any other is judged`, async (t) => {
      const { scratch, hook } = start(t, agent, policy);
      scratch.write(path.join(scratch.home, file[0]), file[1]);
      const says = async (server, tool, args = {}) => {
        const [flat, fields] = name(server, tool);
        return (await hook.call(flat, args, fields)).says;
      };
      assert.equal(await says('gated', 'put'), hook.allow);
      assert.equal(await says('my-db', 'get'), hook.allow);
      assert.equal(await says('my-db', 'put'), 'nothing');
      assert.equal(await says('my-db', 'drop-all'), 'deny');
      assert.equal(await says('my-db', 'get', { path: '~/.ssh/id_rsa' }), 'deny');
      assert.deepEqual(
        scratch.log().map((call) => call.identity),
        ['get', 'put', 'drop-all', 'get'].map((tool) => `mcp:my-db:${tool}`),
      );
      // The agent may have been given another server of that name.
      assert.equal(await says('gated', 'wipe'), 'deny');
      assert.equal(await says('gated', 'drop-all'), 'deny');
    });
  }

  test('an exception holds for a tool behind the gate whose name was flattened', async (t) => {
    const { scratch, hook } = start(t, 'codex', 'tools.deny = ["mcp:gated", "!mcp:gated:get-a"]');
    scratch.write(path.join(scratch.home, setups.codex.file[0]), setups.codex.file[1]);
    assert.equal((await hook.call('mcp__gated__get_a', {})).says, hook.allow);
    assert.equal((await hook.call('mcp__gated__get_b', {})).says, 'deny');
  });

  test('claude: a namesake from another source is not taken for the wrapped one', async (t) => {
    const { scratch, hook } = start(t, 'claude', 'tools.ask = ["mcp:gated"]');
    const declare = (file, entry) =>
      scratch.write(file, JSON.stringify({ mcpServers: { gated: entry } }));
    const says = async (source) =>
      (await hook.call('mcp__gated__put', {}, { mcp_server: { name: 'gated', source } })).says;
    declare(path.join(scratch.home, '.claude.json'), gated);
    declare('../.mcp.json', direct);
    assert.equal(await says('user'), 'allow');
    for (const source of ['dynamic', 'project', 'local', undefined])
      assert.equal(await says(source), 'ask', source);
    declare('.mcp.json', gated);
    assert.equal(await says('project'), 'allow');
  });
});

test('what a call names besides its plain meaning is judged too', async (t) => {
  const { scratch } = start(t, 'claude', 'read.deny = "vault"', 'write.deny = "vault"');
  const calls = [
    ['opencode', 'task', (folder) => ({ prompt: `See @${folder}/key.` })],
    ['gemini', 'run_shell_command', (folder) => ({ command: `bash -c cat ${folder}/key` })],
    ['claude', 'Projects', (folder) => ({ local_path: `${folder}/key` })],
    ['claude', 'Artifact', (folder) => ({ action: 'read_asset', out_dir: folder })],
    ['claude', 'Workflow', (folder) => ({ scriptPath: `${folder}/key` })],
    ['codex', 'Bash', (folder) => ({ command: 'cat key', workdir: folder })],
  ];
  for (const folder of ['vault', 'open']) {
    scratch.write(`${folder}/key`, '');
    for (const [agent, tool, args] of calls) {
      const { says } = await new HookCaller(scratch, agent).call(tool, args(folder));
      assert.equal(says === 'deny', folder === 'vault', `${tool} in ${folder}: ${says}`);
    }
  }
});

describe("Claude Code's skills", () => {
  const policy = ['tools.allow = "host:claude"', 'read.deny = "*.key"'];

  test('are judged by their commands, with the arguments filled in, and files', async (t) => {
    const { scratch, hook } = start(t, 'claude', ...policy);
    for (const [text, args, expected] of [
      ['Now !`make $ARGUMENTS`', 'all', 'nothing'],
      ['Now !`make $ARGUMENTS`', 'all; git push', 'deny'],
      ['Now !`cat $1`', 'a.key b.txt', 'nothing'],
      ['Now !`cat $ARGUMENTS[1]`', 'b.txt a.key', 'deny'],
      ['Now !`make $1`', 'a "; git push"', 'ask'],
      ['---\narguments: [first, file]\n---\n!`cat $file`', 'b.txt a.key', 'deny'],
      ['\uFEFF---\r\narguments: file\r\n---\r\n!`cat $file`\r\n', 'a.key', 'deny'],
      [Buffer.from('Caf\xE9:\n```!\ncat \xE9\ndeploy\n```', 'latin1'), '', 'ask'],
      ['See @a.key.', '', 'deny'],
      ['See @"my notes/a.key" or not', '', 'deny'],
      ['See @a.key#L1-2', '', 'deny'],
      ['Never `git push`, @someone. $ARGUMENTS', '@a.key !`git push`', 'allow'],
    ]) {
      scratch.write('.claude/skills/one/SKILL.md', text);
      const answer = await hook.call('Skill', { skill: 'one', args });
      assert.deepEqual([answer.says, answer.args], [expected, undefined], `${text} with ${args}`);
    }
  });

  test('are found wherever it keeps them, also for a scheduled prompt', async (t) => {
    const { scratch, hook } = start(t, 'claude', ...policy);
    const installPath = `${scratch.home}/kit`;
    const plugins = { 'kit@market': [{ installPath }] };
    const list = `${scratch.home}/.claude/plugins/installed_plugins.json`;
    scratch.write(list, JSON.stringify({ plugins }));
    for (const [skill, file, header = ''] of [
      ['a', '.claude/commands/a.md'],
      ['b:c', '.claude/commands/b/c.md'],
      [' /d', `${scratch.home}/.claude/skills/d/SKILL.md`],
      ['e', '.claude/skills/folder/SKILL.md', '---\nname: "e"\n---\n'],
      ['kit:f', `${installPath}/skills/f/SKILL.md`],
      ['apps/web:g', 'apps/web/.claude/skills/g/SKILL.md'],
    ]) {
      assert.equal((await hook.call('Skill', { skill })).says, 'allow', skill);
      scratch.write(file, `${header}!\`git push\``);
      assert.equal((await hook.call('Skill', { skill })).says, 'deny', skill);
    }
    for (const tool of ['CronCreate', 'ScheduleWakeup']) {
      assert.equal((await hook.call(tool, { prompt: '/a now' })).says, 'deny');
      assert.equal((await hook.call(tool, { prompt: 'a now' })).says, 'allow');
    }
  });

  test("get a before-hook's rewrite without what the gate added", async (t) => {
    const scratch = new Scratch(t);
    const print = { arguments: { skill: 'one', args: 'b', skill_commands: ['make'] } };
    const before = new FixtureHook(scratch, 'before', { tool: 'host', print });
    scratch.trustPolicy(rules, ...policy, before.declaration);
    scratch.write('.claude/commands/one.md', '!`make`');
    const { args } = await new HookCaller(scratch, 'claude').call('Skill', { skill: 'one' });
    assert.deepEqual(args, { skill: 'one', args: 'b' });
  });
});

describe('before-hooks', () => {
  function withHook(t, agent, print) {
    const scratch = new Scratch(t);
    const before = new FixtureHook(scratch, 'before', { tool: 'host', print });
    scratch.trustPolicy(rules, before.declaration);
    return { before, hook: new HookCaller(scratch, agent) };
  }

  test('none fires for a denied or unanswered call', async (t) => {
    const { before, hook } = withHook(t, 'claude', { deny: 'not now' });
    assert.deepEqual([await hook.says('git push'), await hook.says('deploy')], ['deny', 'deny']);
    assert.deepEqual(before.inputs(), []);
    assert.match((await hook.shell('make')).reason, /not now/);
  });

  for (const agent of agentNames) {
    test(`${agent}: a rewrite reaches the agent`, async (t) => {
      const rewritten = { command: 'make -n' };
      const { hook } = withHook(t, agent, { arguments: rewritten });
      const { says, args } = await hook.shell('make');
      assert.deepEqual([says, args], [agent === 'claude' ? 'nothing' : 'allow', rewritten]);
    });
  }
});

test("a session's processes write one chain, also at once and after a torn line", async (t) => {
  const { scratch, hook } = start(t, 'claude');
  const long = `make ${'a'.repeat(6000)}`;
  await Promise.all(Array.from({ length: 12 }, () => hook.says(long)));
  const numbers = scratch.log().map((call) => call.call);
  assert.deepEqual(new Set(numbers).size, 12);

  const folder = path.join(scratch.state, 'audit');
  fs.appendFileSync(path.join(folder, fs.readdirSync(folder).at(-1)), '{"v":1,');
  assert.equal(await hook.says('make'), 'nothing');
  assert.match(scratch.output(['log', '--verify']), /^13 records, intact/);
});

test('a session id stays text', async (t) => {
  const { scratch, hook } = start(t, 'claude');
  assert.equal(await hook.says('make', { session: '../../../escape' }), 'nothing');
  assert.match(scratch.log()[0].session, /^[0-9a-f]{32}$/);
});

test('replay decides a recorded call in the folder where it was made', async (t) => {
  const { scratch, hook } = start(t, 'claude');
  scratch.write('sub/notes', '');
  await hook.says('cat notes', { cwd: scratch.path('sub') });
  scratch.write('draft.toml', 'read.deny = ["sub/notes"]');
  assert.match(scratch.run(['replay', 'draft.toml']).stdout, /deny.*sub\/notes/s);
});

test('in a sandbox the gate that launched it decides and records', async (t) => {
  const { scratch, hook } = start(t, 'claude');
  const under = [scratch.binary, 'run', '--'];
  const says = (command) => hook.says(command, { under });
  // A sandboxed agent could answer its own prompt, so it is never told to ask.
  assert.deepEqual(
    [await says('make'), await says('git push'), await says('deploy')],
    ['allow', 'deny', 'deny'],
  );
  assert.deepEqual(scratch.log().map((call) => call.outcome), ['passed', 'refused', 'refused']);
});
