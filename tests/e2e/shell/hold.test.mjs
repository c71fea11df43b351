// The hook allows a command only while it knows that the sandbox will hold it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { StandInClaude, projectWithSecrets } from '../support/agent-shell.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { withoutListener } from '../support/supervised.mjs';
import { json } from '../support/wiring.mjs';

const ways = {
  'the setting is removed': [/no setting names/, ({ env }) => delete env.CLAUDE_CODE_SHELL],
  'the setting names another shell': [
    /\/bin\/bash, which is not the gate's/,
    ({ env }) => (env.CLAUDE_CODE_SHELL = '/bin/bash'),
  ],
  'the shell is missing': [/is missing/, ({ env }) => fs.rmSync(env.CLAUDE_CODE_SHELL)],
  'the shell cannot run': [/is missing/, ({ env }) => fs.chmodSync(env.CLAUDE_CODE_SHELL, 0o600)],
  'the shell was edited': [
    /was changed/,
    ({ env }) => fs.writeFileSync(env.CLAUDE_CODE_SHELL, '#!/bin/sh\nexec bash "$@"\n'),
  ],
  'the project overrides the setting': [
    /\/bin\/bash, which is not the gate's/,
    ({ scratch }) =>
      scratch.write('.claude/settings.local.json', '{"env": {"CLAUDE_CODE_SHELL": "/bin/bash"}}'),
  ],
  'its own sandbox is on': [
    /a sandbox of its own/,
    ({ scratch }) => scratch.write('.claude/settings.json', json({ sandbox: { enabled: true } })),
  ],
  'it was running before init': [/restart it/, ({ env }) => (env.CLAUDE_PID = `${process.pid}`)],
};

describe('with no sandbox', needsSandbox, () => {
  for (const [way, [reason, spoil]] of Object.entries(ways)) {
    test(`no command is allowed, and the person hears once why, if ${way}`, async (t) => {
      const claude = StandInClaude.wired(t);
      const before = (command) => claude.before('Bash', { command });
      assert.equal((await before('npm test')).says, 'allow');

      spoil(claude);

      const [first, second] = [await before('npm test'), await before('ls')];
      assert.deepEqual([first.says, second.says], ['nothing', 'nothing']);
      assert.match(first.notice, reason);
      assert.equal(second.notice, undefined);
      assert.equal((await before('git push')).says, 'ask');
      assert.equal((await before('cat .env')).says, 'deny');
    });
  }

  test('a setting that comes back proves nothing until the shell is used', async (t) => {
    const claude = StandInClaude.wired(t);
    const says = async () => (await claude.before('Bash', { command: 'ls' })).says;
    const shell = claude.env.CLAUDE_CODE_SHELL;
    delete claude.env.CLAUDE_CODE_SHELL;
    await says();
    claude.env.CLAUDE_CODE_SHELL = shell;
    assert.equal(await says(), 'nothing');
    await claude.startShell('ls').ended;
    assert.equal(await says(), 'allow');
  });

  test('a command that never reached the shell is the last to be allowed', async (t) => {
    const claude = StandInClaude.wired(t);
    assert.equal((await claude.before('Bash', { command: 'ls' })).says, 'allow');
    await claude.after('Bash', { command: 'ls' }, { stdout: '', stderr: '' });
    assert.equal((await claude.before('Bash', { command: 'ls' })).says, 'nothing');
  });

  test('an agent that was started in home runs its commands as before', async (t) => {
    const { scratch } = StandInClaude.wired(t);
    const claude = new StandInClaude(scratch, { project: scratch.home });
    const { says, notice } = await claude.run('touch note');
    assert.equal(says, 'nothing');
    assert.match(notice, /neither is a project/);
    assert.ok(scratch.exists('~/note'));
  });

  test('on a machine with no supervisor a command is not rewritten', async (t) => {
    const scratch = projectWithSecrets(t);
    const init = scratch.output(['init', '--yes', 'gemini'], { under: withoutListener });
    assert.match(init, /commands are only checked/);
    const answer = await new HookCaller(scratch, 'gemini').shell('ls', { under: withoutListener });
    assert.equal(answer.args, undefined);
    assert.match(answer.notice, /toolgate doctor/);
  });

  test("Codex's command is rewritten only while its own sandbox is off", async (t) => {
    const scratch = projectWithSecrets(t);
    scratch.init('codex');
    const transcript = scratch.path('../transcript.jsonl');
    const turn = (type) => ({ type: 'turn_context', payload: { permission_profile: { type } } });
    const rewrites = async (...entries) => {
      fs.appendFileSync(transcript, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
      const caller = new HookCaller(scratch, 'codex');
      return (await caller.shell('ls', { transcript_path: transcript })).args !== undefined;
    };
    assert.equal(await rewrites(), false);
    assert.equal(await rewrites(turn('disabled')), true);
    assert.equal(await rewrites({ type: 'response_item', payload: turn('managed') }), true);
    assert.equal(await rewrites(turn('managed')), false);
  });
});

describe('in a project with no policy', needsSandbox, () => {
  function elsewhere(t) {
    const { scratch } = StandInClaude.wired(t);
    scratch.write('../other/.env', 'KEY=decoy-other\n');
    scratch.write('../other/.env.example', 'KEY=example\n');
    scratch.write('../other/show.sh', 'cat .env .env.example; touch made');
    return new StandInClaude(scratch, { project: scratch.path('../other') });
  }

  test('secrets are closed, and the rest is left to the agent', async (t) => {
    const claude = elsewhere(t);
    const { says, output } = await claude.run('sh show.sh');
    assert.equal(says, 'nothing');
    assert.match(output, /KEY=example/);
    assert.doesNotMatch(output, /decoy/);
    assert.ok(claude.scratch.exists('../other/made'));
    assert.equal((await claude.before('Read', { file_path: '.env' })).says, 'deny');
    for (const command of ['eval "$x"', 'for f in $(ls); do wc $f; done', 'rm made'])
      assert.equal((await claude.before('Bash', { command })).says, 'nothing', command);
  });

  test('what would open the sandbox is never left to the agent', async (t) => {
    const claude = elsewhere(t);
    claude.scratch.makeFolder('../outside');
    const outside = `${claude.scratch.root}/outside/file`;
    for (const command of [`echo x > ${outside}`, 'curl https://example.org'])
      assert.equal((await claude.before('Bash', { command })).says, 'ask', command);
  });

  test("the gate's own tools keep them closed too, unless a project takes the rule over", (t) => {
    const { scratch, project } = elsewhere(t);
    const verdict = (file) =>
      JSON.parse(scratch.run(['check', '--json', '--read', file], { cwd: project }).stdout).verdict;
    scratch.write('../other/toolgate.toml', 'read.deny = [".env.*", "!.env.test"]');
    assert.equal(verdict('.env.test'), 'deny');
    scratch.output(['trust'], { cwd: project });
    assert.deepEqual(['.env', '.env.test', '.env.prod'].map(verdict), ['deny', 'allow', 'deny']);
  });
});
