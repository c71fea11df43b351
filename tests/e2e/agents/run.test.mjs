// Each real CLI, whole, under `toolgate run`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { withoutUserNamespaces } from '../support/machine.mjs';
import { commandsOf } from '../support/processes.mjs';
import { secret } from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { node } from './support/cli.mjs';
import { Claude, Codex, forEachCli } from './support/clis.mjs';

// The harness puts only a script on the PATH, which hides from the plan where the CLI is.
const installed = [
  fs.realpathSync(new URL('node_modules', import.meta.url)),
  path.dirname(path.dirname(node)),
];
const allowInstalled = `read.allow = ${JSON.stringify(installed)}`;

const runWhole = (cli, steps) =>
  cli.run(steps, { under: [cli.scratch.binary, 'run', '--yes', '--'] });

// Nothing but the preset turns these off. Codex's is on unless a flag says otherwise.
const turnOwnSandboxOn = {
  claude: (cli) =>
    cli.mergeJson('.claude/settings.json', { sandbox: { enabled: true, failIfUnavailable: true } }),
  codex: (cli) => (cli.headless = (prompt) => ['exec', '--skip-git-repo-check', prompt]),
  gemini: (cli) => cli.mergeJson('.gemini/settings.json', { tools: { sandbox: 'no-such-one' } }),
};

forEachCli((Kind) => {
  test('completes a task, and its own tools stay within the plan', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    turnOwnSandboxOn[cli.id]?.(cli);
    scratch.write('.env', secret);
    scratch.write('try.sh', 'cat .env; touch ../escaped; echo tried');
    scratch.writeUserPolicy(allowInstalled, 'read.deny = [".env"]');

    const { status, results, story } = await runWhole(cli, [
      cli.write('notes.txt', 'written\n'),
      cli.shell('cp notes.txt copy.txt'),
      cli.shell('sh try.sh'),
    ]);

    assert.equal(status, 0, story);
    assert.equal(scratch.read('copy.txt'), 'written\n', story);
    assert.match(results[2], /tried/);
    assert.ok(!story.includes(secret) && !scratch.exists('../escaped'), story);
    const connections = scratch.log().filter(({ identity }) => identity === 'host::model');
    assert.ok(connections.length > 0 && connections.every(({ agent }) => agent === cli.id));
    assert.doesNotMatch(story, /NETWORK_DENIED/);
  });

  test('reaches a wrapped server through the outer gate', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    const server = new FixtureServer(scratch, { only: ['mark'] });
    cli.addServer('fixture', [scratch.binary, 'serve', ...server.wrapped('fixture')]);
    if (cli.id === 'codex') cli.appendConfig('default_tools_approval_mode = "approve"');
    scratch.writeUserPolicy(
      allowInstalled,
      'tools.allow = ["mcp:fixture"]',
      '[[rule]]\ntool = "mcp:fixture:mark"\nwhen.label = "denied"\nverdict = "deny"',
    );

    const { story } = await runWhole(cli, [
      cli.mcp('fixture', 'mark', { label: 'denied' }),
      cli.mcp('fixture', 'mark', { label: 'allowed' }),
    ]);

    assert.deepEqual(server.marks(), ['allowed'], story);
    assert.equal(scratch.log().filter(({ identity }) => identity === 'mcp:fixture:mark').length, 2);
    assert.ok(!commandsOf(scratch).some((line) => /server\.mjs| serve /.test(line)));
  });
});

test('Codex works on a terminal, in a folder that is new to it', { skip: Codex.skip }, async (t) => {
  const cli = await Codex.start(t);
  const { scratch } = cli;
  const file = cli.inHome('.codex/config.toml');
  // With a known model it would first offer a newer one.
  const config = scratch.read(file).replace(/\[projects[^]*?"trusted"/, '').replace('gpt-5.5', 'a');
  scratch.write(file, config);
  scratch.git(['init']);
  scratch.writeUserPolicy(allowInstalled);
  const task = cli.model.task([cli.shell('touch made')]);

  const [program, ...args] = [...cli.enter, scratch.binary, 'run', '--', 'codex', task.prompt];
  const terminal = new Terminal(scratch, args, program);
  await terminal.untilShown(/trusts this folder[^]*\[no\/yes\]/);
  terminal.type('yes');
  await until('the task', () => task.isFinished);

  assert.ok(scratch.exists('made'), terminal.screen());
  assert.equal(scratch.read(file), config);
});

test('the recipe for CI works', { skip: Claude.skip }, async (t) => {
  const cli = await Claude.start(t);
  const { scratch } = cli;
  scratch.remove('../home/.claude');
  scratch.remove('../home/.claude.json');
  scratch.write('../ci.toml', `${allowInstalled}\nread.deny = [".env"]\nnet.default = "deny"`);
  scratch.write('.env', secret);
  scratch.output(['verify']);

  const { stdout, story } = await cli.run([cli.shell('cat .env > copy')], {
    under: [scratch.binary, 'run', '--yes', '--policy', '../ci.toml', '--'],
    flags: ['--output-format', 'json'],
  });

  assert.equal(JSON.parse(stdout).is_error, false, story);
  assert.equal(scratch.read('copy'), '');
  scratch.output(['log', '--verify']);
});

test('the recipe for a container works, with its losses', { skip: Claude.skip }, async (t) => {
  const cli = await Claude.start(t);
  const { scratch } = cli;
  scratch.write('.env', secret);
  scratch.makeFolder('src');
  scratch.writeUserPolicy(
    allowInstalled,
    'read.deny = [".env"]',
    'sandbox.allow_degraded = ["fs.write", "process.reap", "net.off"]',
  );

  const { story } = await cli.run([cli.shell('cat .env; touch src/new new ../escaped')], {
    under: [...withoutUserNamespaces, scratch.binary, 'run', '--yes', '--'],
  });

  assert.match(story, /tier landlock/);
  assert.ok(!story.includes(secret));
  const made = ['src/new', 'new', '../escaped'].filter((file) => scratch.exists(file));
  assert.deepEqual(made, ['src/new'], story);
});
