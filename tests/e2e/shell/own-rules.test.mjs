// The user's own rules in each agent keep holding where the gate takes over.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { StandInClaude, projectWithSecrets, settingsFile } from '../support/agent-shell.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { json } from '../support/wiring.mjs';

const geminiRule = (decision, more, priority = 100) =>
  `[[rule]]\ntoolName = "run_shell_command"\ndecision = "${decision}"\n` +
  `priority = ${priority}\n${more}\n`;

// What the gate's own tool would be told, for that agent.
const verdictsOf = (scratch, agent, calls) =>
  calls.map((call) => scratch.verdict('--agent', agent, ...call));

describe("an agent's own rules", needsSandbox, () => {
  test('on paths hold for its commands, as soon as they are saved', async (t) => {
    const settings = { permissions: { deny: ['Read(./secrets/**)', 'Bash(rm -rf *)'] } };
    const claude = StandInClaude.wired(t, { settings });
    const { scratch } = claude;
    scratch.write('secrets/a', 'first-secret');
    scratch.write('later/b', 'later-secret');
    scratch.write('show.sh', 'rm -rf none && cat secrets/a later/b');

    const { output } = await claude.run('sh show.sh');
    assert.doesNotMatch(output, /first-secret/);
    assert.match(output, /later-secret/);
    assert.match(output, /~\/.claude\/settings.json:1: a rule of claude's own/);

    const permissions = { deny: ['Read(later/b)'] };
    scratch.write('.claude/settings.local.json', json({ permissions }));
    assert.doesNotMatch((await claude.run('sh show.sh')).output, /-secret/);
  });

  test('that ask about its own file tools are left to it', async (t) => {
    const scratch = projectWithSecrets(t);
    scratch.write('opencode.json', json({ permission: { read: { '*.log': 'ask' }, bash: 'ask' } }));
    scratch.init('opencode');
    const caller = new HookCaller(scratch, 'opencode');
    const shell = scratch.path('~/.local/share/toolgate/opencode/bash');
    assert.equal((await caller.call('read', { filePath: 'a.log' }, { shell })).says, 'nothing');
    assert.equal(await caller.says('echo "$(date)"', { shell }), 'allow');
    assert.equal(await caller.says('cat a.log', { shell }), 'deny');
  });

  test('on commands hold where those are rewritten', async (t) => {
    const scratch = projectWithSecrets(t);
    const rules = [
      geminiRule('deny', 'commandPrefix = "git clean"'),
      geminiRule('ask_user', 'commandPrefix = "make install"'),
      geminiRule('deny', 'modes = ["plan"]'),
    ];
    scratch.write('~/.gemini/policies/own.toml', rules.join(''));
    assert.match(scratch.init('gemini'), /own.toml:1: deny "git clean"\n.*: ask "make install"\n/);
    const caller = new HookCaller(scratch, 'gemini');

    assert.match((await caller.shell('ls && git clean -fd')).reason, /Denied: .*own.toml:1/);
    assert.match((await caller.shell('make install')).reason, /needs approval/);
    assert.match((await caller.shell('make')).args.command, /toolgate shell gemini/);
  });

  test('that no policy can say keep the command from being rewritten', async (t) => {
    const scratch = projectWithSecrets(t);
    const rule = geminiRule('deny', `argsPattern = '"dir_path":"x"'`);
    scratch.write('~/.gemini/policies/own.toml', rule);
    scratch.init('gemini');
    const { args, notice } = await new HookCaller(scratch, 'gemini').shell('make');
    assert.equal(args, undefined);
    assert.match(notice, /get past its own rules .*own.toml:1/);
    assert.match(scratch.wiringOf('gemini').bypasses.join('\n'), /cannot carry .*own.toml:1/);
  });

  test("of Claude Code hold for the gate's tools under --host", (t) => {
    const scratch = projectWithSecrets(t);
    const permissions = { deny: ['Read(./secrets/**)', 'WebFetch'], ask: ['Bash(git commit:*)'] };
    scratch.write(settingsFile, json({ permissions }));
    assert.match(scratch.init('--host', 'claude'), /settings.json:4: deny Read\(.\/secrets/);
    const calls = [
      ['--read', 'secrets/a'],
      ['--net', 'https://example.org'],
      ['--exec', 'git commit -m x'],
      ['--read', 'a'],
      ['--write', 'a'],
      ['--exec', 'make'],
    ];
    const verdicts = ['deny', 'deny', 'ask', 'allow', 'allow', 'allow'];
    assert.deepEqual(verdictsOf(scratch, 'claude', calls), verdicts);

    scratch.edit(settingsFile, (text) => text.replace('Bash(git commit:*)', 'Bash(git'));
    assert.equal(scratch.run(['check', '--agent', 'claude', '--read', 'a']).status, 2);
  });

  test('of opencode hold under --host, which writes over them', (t) => {
    const scratch = projectWithSecrets(t);
    const bash = { '*': 'ask', 'make *': 'allow', 'git clean *': 'deny' };
    const permission = { bash, edit: { '*': 'deny', 'docs/*': 'allow' } };
    scratch.write('~/.config/opencode/opencode.json', json({ permission }));
    scratch.init('--host', 'opencode');
    const calls = [
      ...['make all', 'npm test', 'git clean -f'].map((line) => ['--exec', line]),
      ...['docs/a', 'src/a'].map((file) => ['--write', file]),
    ];
    const verdicts = ['allow', 'ask', 'deny', 'allow', 'deny'];
    assert.deepEqual(verdictsOf(scratch, 'opencode', calls), verdicts);
  });
});
