// The rules that are always in force, wherever the agents and other programs keep their files.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { HookCaller } from '../support/hook.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { guardedProject, inside, outputOf, secret } from '../support/sandbox.mjs';
import { absentCommand, entryOf, WiringScratch } from '../support/wiring.mjs';

function openWide(t) {
  const scratch = new WiringScratch(t);
  scratch.trustPolicy('read.default = "allow"', 'write.default = "allow"');
  return scratch;
}

test("the agents' tokens are denied", (t) => {
  const scratch = openWide(t);
  for (const file of [
    '.gemini/gemini-credentials.json',
    '.gemini/mcp-oauth-tokens.json',
    '.gemini/a2a-oauth-tokens.json',
    '.gemini/.env',
    '.codex/.credentials.json',
    '.local/share/opencode/mcp-auth.json',
  ])
    assert.equal(scratch.verdict('--read', `~/${file}`), 'deny', file);
  assert.equal(scratch.verdict('--read', '~/.gemini/GEMINI.md'), 'allow');
});

for (const [variable, token, settings] of [
  ['CLAUDE_CONFIG_DIR', '.credentials.json', 'settings.json'],
  ['CODEX_HOME', 'auth.json', 'hooks.json'],
  ['GEMINI_CLI_HOME', '.gemini/oauth_creds.json'],
  ['XDG_DATA_HOME', 'opencode/auth.json'],
  ['XDG_CONFIG_HOME', 'gh/hosts.yml', 'opencode/plugins/a.js'],
  ['CARGO_HOME', 'credentials.toml'],
]) {
  test(`what ${variable} moves stays closed`, (t) => {
    const scratch = openWide(t);
    const moved = scratch.path('../else [where]');
    const verdicts = () => [
      scratch.verdict('--read', `${moved}/${token}`),
      settings && scratch.verdict('--write', `${moved}/${settings}`),
    ];
    assert.deepEqual(verdicts(), ['allow', settings && 'allow']);
    scratch.env[variable] = moved;
    assert.deepEqual(verdicts(), ['deny', settings && 'ask']);
  });
}

test('an agent may keep its notes, and the project, in a folder that was moved', async (t) => {
  const scratch = openWide(t);
  scratch.env.CLAUDE_CONFIG_DIR = scratch.path('../claude');
  const hook = new HookCaller(scratch, 'claude');
  const write = async (file) => (await hook.call('Write', { file_path: scratch.path(file) })).says;
  assert.equal(await write('../claude/plans/a.md'), 'allow');
  assert.equal(await write('../claude/commands/a.md'), 'ask');
  scratch.env.CODEX_HOME = scratch.root;
  assert.equal(await write('src/a.c'), 'allow');
  assert.equal(await write('../config.toml'), 'ask');
});

test('Codex is told to pass on the variable that moves its tokens', (t) => {
  const scratch = new WiringScratch(t);
  scratch.env.CODEX_HOME = scratch.path('~/.codex');
  scratch.declare('codex', 'user', 'notes', entryOf(absentCommand));
  scratch.init();
  assert.deepEqual(scratch.entry('codex', 'user', 'notes').env_vars, ['CODEX_HOME']);
  assert.match(scratch.init(), /nothing to change/);
});

test('a moved token is closed in the sandbox', needsSandbox, (t) => {
  const scratch = guardedProject(t);
  scratch.write('agent/auth.json', secret);
  assert.equal(inside(scratch, 'cat agent/auth.json').stdout, secret);
  scratch.env.CODEX_HOME = scratch.path('agent');
  assert.equal(inside(scratch, 'cat agent/auth.json').stdout, '');
});

test("source in an agent's worktree can be written, and its settings cannot", needsSandbox, (t) => {
  const scratch = guardedProject(t, { policy: ['write.allow = "src/**"'] });
  const tree = '.claude/worktrees/fix';
  scratch.write('.claude/settings.json', '{}');
  scratch.git(['worktree', 'add', tree]);
  scratch.write(`${tree}/.claude/settings.json`, '{}');
  assert.equal(scratch.run(['check', '--write', `${tree}/src/notes.txt`]).status, 0);
  const files = [`${tree}/src/notes.txt`, `${tree}/.claude/settings.json`, '.claude/settings.json'];
  inside(scratch, files.map((file) => `echo new > ${file}`).join('\n'));
  assert.deepEqual(
    files.map((file) => scratch.read(file)),
    ['new\n', '{}', '{}'],
  );
});

// Any device that a sandbox does not have anyway. The test only looks at it.
const device = fs
  .readdirSync('/dev')
  .filter((name) => !/^(null|zero|full|u?random|tty|ptmx|console)$/.test(name))
  .find((name) => fs.lstatSync(`/dev/${name}`).isCharacterDevice());

for (const user of users) {
  const skip = user.skip || (!device && 'this machine shows no further device');
  test(`allowing one device shows no other, for ${user.name}`, { skip }, (t) => {
    const scratch = guardedProject(t, { user });
    const devices = () => outputOf(inside(scratch, 'echo > /dev/null && ls /dev')).split('\n');
    const usual = devices();
    const allowed = [device, 'null', 'missing', 'no*x'].map((name) => `/dev/${name}`);
    scratch.trustPolicy(`write.allow = ${JSON.stringify(allowed)}`);
    assert.deepEqual(devices().sort(), [...usual, device].sort());
  });
}

test('allowing a FIFO opens nothing beside it', needsSandbox, (t) => {
  const scratch = guardedProject(t);
  const pipe = scratch.path('../outside/pipe');
  outputOf(scratch.execute(['mkfifo', pipe]));
  scratch.trustPolicy(`write.allow = "${pipe}"`);
  assert.equal(inside(scratch, 'ls ../outside').stdout, 'pipe\n');
});
