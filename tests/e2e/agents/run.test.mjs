// Each real CLI, whole, under `toolgate run`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { unprivilegedUser, withoutUserNamespaces } from '../support/machine.mjs';
import { commandsOf } from '../support/processes.mjs';
import { secret } from '../support/sandbox.mjs';
import { repository } from '../support/scratch.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { node } from './support/cli.mjs';
import { Claude, Codex, forEachCli } from './support/clis.mjs';
import { Gated, promptOf } from './support/gated.mjs';

// As npm installs it: a link on the PATH, from which the plan must find the rest.
async function startInstalled(Kind, t, options) {
  const cli = await Kind.start(t, options);
  const { scratch } = cli;
  const link = scratch.path(`../bin/${cli.id}`);
  fs.rmSync(link);
  fs.symlinkSync(fs.realpathSync(new URL(`node_modules/${Kind.program}`, import.meta.url)), link);
  fs.symlinkSync(scratch.binary, scratch.path('../bin/toolgate'));
  scratch.env.PATH = `${path.dirname(node)}:${scratch.env.PATH}`;
  return cli;
}

const runWhole = (cli, steps) => cli.run(steps, { under: ['toolgate', 'run', '--yes', '--'] });

// The text of the first block in this language under a heading of the recipes.
function recipe(heading, language) {
  const page = fs.readFileSync(path.join(repository, 'docs/recipes.md'), 'utf8');
  return new RegExp(`## ${heading}\n[^]*?\`\`\`${language}\n([^]*?)\`\`\``).exec(page)[1];
}

// Nothing but the preset turns these off. Codex's is on unless a flag says otherwise.
const turnOwnSandboxOn = {
  claude: (cli) =>
    cli.mergeJson('.claude/settings.json', { sandbox: { enabled: true, failIfUnavailable: true } }),
  codex: (cli) => (cli.headless = (prompt) => ['exec', '--skip-git-repo-check', prompt]),
  gemini: (cli) => cli.mergeJson('.gemini/settings.json', { tools: { sandbox: 'no-such-one' } }),
};

forEachCli((Kind) => {
  test('completes a task, and its own tools stay within the plan', async (t) => {
    const cli = await startInstalled(Kind, t);
    const { scratch } = cli;
    turnOwnSandboxOn[cli.id]?.(cli);
    scratch.write('.env', secret);
    scratch.write('try.sh', 'cat .env; touch ../escaped; echo tried');
    scratch.writeUserPolicy('read.deny = [".env"]');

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

  const user = unprivilegedUser;
  test('after `init`, its server and hook use the outer gate', { skip: user.skip }, async (t) => {
    const cli = await startInstalled(Kind, t, { user });
    const gated = await Gated.wire(cli);
    const approver = await Approver.start(cli.scratch);
    const kinds = ['gated', 'shell'];

    const running = runWhole(cli, gated.ofKinds(kinds, ['deny', 'allow', 'ask']));
    for (const [index, kind] of kinds.entries()) {
      const prompt = await promptOf(running, approver, index);
      assert.deepEqual(gated.ran(kind), ['allow']);
      approver.answer(prompt, 'once');
    }
    const { story } = await running;

    for (const kind of kinds) assert.deepEqual(gated.ran(kind), ['allow', 'ask'], story);
    assert.ok(!commandsOf(cli.scratch).some((line) => /server\.mjs| serve /.test(line)));
  });
});

test('Claude works on a terminal', { skip: Claude.skip }, async (t) => {
  const cli = await startInstalled(Claude, t);
  const task = cli.model.task([cli.shell('touch made')]);

  const words = ['toolgate', 'run', '--', 'claude', task.prompt, '--allowedTools', 'Bash'];
  const [program, ...args] = [...cli.enter, ...words];
  const terminal = new Terminal(cli.scratch, args, program);
  await terminal.untilShown(/\[no\/yes\]/);
  terminal.type('yes');
  await terminal.untilShown(/Done\./);
  terminal.type('/exit');

  assert.equal(await terminal.exitStatus(), 0);
  assert.ok(cli.scratch.exists('made'));
});

test('Codex works on a terminal, in a folder that is new to it', { skip: Codex.skip }, async (t) => {
  const cli = await startInstalled(Codex, t);
  const { scratch } = cli;
  const file = cli.inHome('.codex/config.toml');
  // With a known model it would first offer a newer one.
  const config = scratch.read(file).replace(/\[projects[^]*?"trusted"/, '').replace('gpt-5.5', 'a');
  scratch.write(file, config);
  scratch.git(['init']);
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
  const cli = await startInstalled(Claude, t);
  const { scratch } = cli;
  scratch.remove('../home/.claude');
  scratch.remove('../home/.claude.json');
  scratch.write('../ci.toml', recipe('An agent in CI', 'toml'));
  scratch.write('.env', secret);
  const { prompt } = cli.model.task([cli.shell('cat .env > copy')]);

  const script = recipe('An agent in CI', 'sh').replace('fix the failing test', prompt);
  const { status, stdout, stderr } = await cli.execute(['sh', '-ec', script]);

  assert.equal(status, 0, stdout + stderr);
  assert.equal(JSON.parse(scratch.read('../result.json')).is_error, false);
  assert.equal(scratch.read('copy'), '');
  assert.match(scratch.read('../calls.jsonl'), /host::model/);
});

test('the recipe for a container works, with its losses', { skip: Claude.skip }, async (t) => {
  const cli = await startInstalled(Claude, t);
  const { scratch } = cli;
  scratch.write('.env', secret);
  scratch.makeFolder('src');
  scratch.writeUserPolicy(recipe('A development container', 'toml'));

  const { story } = await cli.run([cli.shell('cat .env; touch src/new new ../escaped')], {
    under: [...withoutUserNamespaces, scratch.binary, 'run', '--yes', '--'],
  });

  assert.match(story, /tier landlock/);
  assert.ok(!story.includes(secret));
  const made = ['src/new', 'new', '../escaped'].filter((file) => scratch.exists(file));
  assert.deepEqual(made, ['src/new'], story);
});
