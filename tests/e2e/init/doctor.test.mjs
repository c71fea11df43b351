// toolgate doctor tells how each agent is wired, and what gets past the gate.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { absentCommand, clients, entryOf, json, WiringScratch } from '../support/wiring.mjs';

const absent = entryOf(absentCommand);

function withEveryClient(t) {
  const scratch = new WiringScratch(t);
  for (const client of Object.keys(clients)) scratch.declare(client, 'user', 'one', absent);
  scratch.write('~/.gemini/trustedFolders.json', json({ [scratch.project]: 'TRUST_FOLDER' }));
  return scratch;
}

test('it names each direct server and missing hook, and none after init', (t) => {
  const scratch = withEveryClient(t);
  const { agents } = scratch.report(['doctor']);
  assert.deepEqual(
    agents.map(({ name }) => name),
    Object.keys(clients),
  );
  for (const { name, hook, servers, bypasses } of agents) {
    assert.equal(hook, ['cursor', 'vscode'].includes(name) ? null : 'missing');
    assert.deepEqual(servers, [
      { name: 'one', file: scratch.path(clients[name].user), gated: false },
    ]);
    assert.match(bypasses.at(-1), /"one" is configured directly.*neither checked nor confined/);
  }

  scratch.init();
  const wired = scratch.report(['doctor']).agents;
  assert.deepEqual(
    wired.flatMap(({ bypasses }) => bypasses),
    [],
  );
  assert.deepEqual(
    wired.map(({ hook }) => hook),
    [...Array(5).fill('installed'), null, null],
  );
});

test('it names a server that came after init, and its file', (t) => {
  const scratch = withEveryClient(t);
  scratch.init();
  scratch.declare('gemini', 'project', 'late', absent);
  const shown = scratch.output(['doctor']);
  assert.match(shown, /gemini: hook installed, servers behind the gate: 1 of 2/);
  assert.match(
    shown,
    /Bypasses the gate\n +gemini: .*"late" .* directly in \.gemini\/settings\.json/,
  );
});

test('it names a Codex hook that is not trusted, which init mends', (t) => {
  const scratch = new WiringScratch(t);
  scratch.init('codex');
  for (const [from, to] of [
    [/trusted_hash.*/, ''],
    ['timeout = 660', 'timeout = 700'],
  ]) {
    scratch.edit(clients.codex.user, (text) => text.replace(from, to));
    const { hook, bypasses } = scratch.wiringOf('codex');
    assert.equal(hook, 'untrusted');
    assert.match(bypasses[0], /not trusted.*toolgate init codex/);
    scratch.init('codex');
  }
  assert.equal(scratch.wiringOf('codex').hook, 'installed');
});

test('it names hooks that are turned off, a broken file and a folder that is not trusted', (t) => {
  const scratch = withEveryClient(t);
  scratch.init();
  scratch.write('.claude/settings.local.json', json({ disableAllHooks: true }));
  scratch.edit(clients.codex.user, (text) => `${text}[`);
  scratch.remove('~/.gemini/trustedFolders.json');
  const [claude, codex, , gemini] = scratch.report(['doctor']).agents;
  assert.deepEqual([claude.hook, codex.hook], ['disabled', 'broken']);
  assert.match(claude.bypasses[0], /disableAllHooks.*settings\.local\.json/);
  assert.match(codex.bypasses[0], /config\.toml:\d+/);
  assert.match(gemini.bypasses[0], /does not trust this folder/);
});

test('it names a toolgate that has moved', (t) => {
  const scratch = withEveryClient(t);
  const copy = scratch.path('~/toolgate');
  fs.copyFileSync(scratch.binary, copy);
  assert.equal(scratch.execute([copy, 'init', '--yes']).status, 0);
  scratch.remove(copy);
  for (const { hook, bypasses } of scratch.report(['doctor']).agents.slice(0, 5)) {
    assert.equal(hook, 'broken');
    assert.match(bypasses.join('\n'), /finds no toolgate[^]*"one" cannot start/);
  }
});

test('it names what no hook sees, less what --host closes', (t) => {
  const scratch = withEveryClient(t);
  const limits = () =>
    scratch
      .report(['doctor'])
      .agents.flatMap(({ name, limits: all }) => all.map((one) => `${name}: ${one}`));
  scratch.init();
  const shown = limits().join('\n');
  for (const gap of [
    /codex: .*its own sandbox/,
    /codex: .*web search/,
    /gemini: .*--acp/,
    /cursor: .*no hook/,
  ])
    assert.match(shown, gap);
  scratch.init('--host');
  assert.deepEqual(
    limits().map((one) => one.split(':')[0]),
    ['gemini', 'cursor', 'vscode'],
  );
});

test('it names a hook that Gemini CLI lists as disabled', (t) => {
  const scratch = withEveryClient(t);
  scratch.init('gemini');
  const { command } = scratch.readJson(clients.gemini.user).hooks.BeforeTool[0].hooks[0];
  const stateWith = (disabled) => {
    scratch.write(clients.gemini.project, json({ hooksConfig: { disabled } }));
    return scratch.wiringOf('gemini').hook;
  };
  assert.deepEqual([stateWith(['other']), stateWith([command])], ['installed', 'disabled']);
  scratch.edit(clients.gemini.user, (text) => text.replace('"timeout"', '"name": "gate", $&'));
  assert.equal(stateWith(['gate']), 'disabled');
});

test("it names Claude Code's servers from above the project, which init leaves alone", (t) => {
  const scratch = withEveryClient(t);
  const text = clients.claude.settings('one', absent);
  scratch.write('../.mcp.json', text);
  assert.match(scratch.init('claude'), /"one" is left unwrapped: \S+ is outside the project/);
  assert.equal(scratch.read('../.mcp.json'), text);
  assert.match(scratch.wiringOf('claude').bypasses[0], /"one" .* directly .* outside the project/);
});

test('for a tracked file it advises --shared, where init needs that', (t) => {
  const scratch = withEveryClient(t);
  scratch.declare('claude', 'project', 'team', absent);
  scratch.commitAll();
  assert.match(scratch.wiringOf('claude').bypasses.at(-1), /"team".*`toolgate init claude`/);
  assert.match(scratch.wiringOf('vscode').bypasses.at(-1), /"team".*init --shared vscode`,/);
});

for (const client of ['claude', 'codex', 'opencode']) {
  test(`${client}: it names a variable that came after init, which init then passes on`, (t) => {
    const scratch = new WiringScratch(t);
    const command = [...absentCommand, '--env', 'LATE'];
    scratch.declare(client, 'user', 'one', entryOf(command, { env: { EARLY: 'first' } }));
    scratch.init(client);
    const late = client === 'codex' ? 'LATE = "second"' : '"LATE": "second"';
    scratch.edit(clients[client].user, (text) => text.replace('"first"', `$&, ${late}`));
    assert.match(scratch.wiringOf(client).bypasses[0], /"one" does not get LATE from its entry/);

    assert.match(scratch.init(client), /pass LATE on to "one"/);
    assert.match(scratch.entry(client, 'user', 'one').args.join(' '), /^serve --env LATE --name/);
    assert.deepEqual(scratch.wiringOf(client).bypasses, []);
    scratch.init('--undo');
    assert.deepEqual(scratch.entry(client, 'user', 'one').args, command.slice(1));
  });
}

test('the variables of an entry that was wrapped by hand stay with the gate', (t) => {
  const scratch = new WiringScratch(t);
  const command = [scratch.binary, 'serve', '--name', 'one', '--', ...absentCommand];
  scratch.declare('cursor', 'user', 'one', entryOf(command, { env: { TOKEN: 'decoy' } }));
  scratch.init('cursor');
  assert.deepEqual(scratch.entry('cursor', 'user', 'one').args, command.slice(1));
});

test('with no agent found, it and init name the files whose servers stay unwrapped', (t) => {
  const scratch = new WiringScratch(t);
  scratch.declare('claude', 'project', 'one', absent);
  const advice = /no agent was found, so no server is wrapped in \.mcp\.json;/;
  const shown = scratch.output(['init', '--yes']);
  assert.match(shown, advice);
  assert.match(shown, /no agent is behind the gate yet/);
  assert.match(scratch.output(['doctor']), advice);
});
