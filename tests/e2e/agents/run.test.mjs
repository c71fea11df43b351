// Each real CLI, whole, under `toolgate run`.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { TLSSocket } from 'node:tls';

import { Approver } from '../support/approver.mjs';
import { Authority } from '../support/certificates.mjs';
import { currentUser, unprivilegedUser, withoutUserNamespaces } from '../support/machine.mjs';
import { commandsOf } from '../support/processes.mjs';
import { secret } from '../support/sandbox.mjs';
import { repository } from '../support/scratch.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { runLimit, startInstalled } from './support/cli.mjs';
import { Claude, forEachCli } from './support/clis.mjs';
import { Gated, promptOf } from './support/gated.mjs';

// The CLIs are too large to copy out of a private home, such as root's.
const reachesClis = ({ ids }) => spawnSync('test', ['-r', repository], ids).status === 0;
const leastPrivileged = reachesClis(unprivilegedUser) ? unprivilegedUser : currentUser;

// Like a provider's, this model has a name and speaks TLS. Its server is also the user's own proxy,
// so the name is never looked up.
const withNamedModel = (Kind) =>
  class extends Kind {
    setUp() {
      const { scratch, model } = this;
      const authority = new Authority(scratch);
      const tls = { isServer: true, ...authority.issue('DNS:model.test') };
      model.server.on('connect', (request, socket) => {
        socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
        model.server.emit('connection', new TLSSocket(socket, tls));
      });
      const trust = { SSL_CERT_FILE: authority.file, NODE_EXTRA_CA_CERTS: authority.file };
      Object.assign(scratch.env, trust, { HTTPS_PROXY: this.url });
      this.url = 'https://model.test';
      super.setUp();
    }
  };

const runWhole = (cli, steps, flags) =>
  cli.run(steps, { under: ['toolgate', 'run', '--yes', '--'], flags });

// The text of the first block in this language under a heading of the manual.
function example(heading, language) {
  const page = fs.readFileSync(path.join(repository, 'docs/how-to/whole-agent.md'), 'utf8');
  return new RegExp(`## ${heading}\n[^]*?\`\`\`${language}\n([^]*?)\`\`\``).exec(page)[1];
}

// One passes through `serve`, and one through the hook.
const kinds = ['gated', 'shell'];
const stepsFor = (gated, verdicts) =>
  verdicts.flatMap((verdict) => kinds.map((kind) => gated[kind](verdict)));

const jsonFlags = {
  claude: ['--output-format', 'stream-json', '--verbose'],
  codex: ['--json'],
  copilot: ['--output-format', 'json'],
  gemini: ['--output-format', 'stream-json'],
  opencode: ['--format', 'json'],
};

// What leads each through a prompt on a terminal, without a question of its own.
const interactive = {
  claude: (prompt) => [prompt, '--allowedTools', 'Bash'],
  codex: (prompt) => [prompt, '--model', 'unknown'], // For a known one it first offers a newer.
  copilot: (prompt) => ['--interactive', prompt, '--allow-all'],
  gemini: (prompt) => ['--prompt-interactive', prompt, '--approval-mode', 'yolo'],
  opencode: (prompt) => ['--prompt', prompt],
};

// Nothing but the preset turns these off. Codex's is on unless a flag says otherwise.
const turnOwnSandboxOn = {
  claude: (cli) =>
    cli.mergeJson('.claude/settings.json', { sandbox: { enabled: true, failIfUnavailable: true } }),
  codex: (cli) => (cli.headless = (prompt) => ['exec', '--skip-git-repo-check', prompt]),
  gemini: (cli) => cli.mergeJson('.gemini/settings.json', { tools: { sandbox: 'no-such-one' } }),
};

forEachCli((Kind) => {
  test('completes a task in its JSON mode, and stays within the plan', async (t) => {
    const cli = await startInstalled(withNamedModel(Kind), t);
    const { scratch } = cli;
    turnOwnSandboxOn[cli.id]?.(cli);
    scratch.write('.env', secret);
    scratch.write('try.sh', 'cat .env; touch ../escaped; echo tried');
    scratch.writeUserPolicy('read.deny = [".env"]');

    const steps = [
      cli.write('notes.txt', 'written\n'),
      cli.shell('cp notes.txt copy.txt'),
      cli.shell('sh try.sh'),
    ];
    const { status, stdout, results, story } = await runWhole(cli, steps, jsonFlags[cli.id]);

    assert.equal(status, 0, story);
    assert.ok(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)).length > steps.length,
    );
    assert.equal(scratch.read('copy.txt'), 'written\n', story);
    assert.match(results[2], /tried/);
    assert.ok(!story.includes(secret) && !scratch.exists('../escaped'), story);
    const connections = scratch.log().filter(({ identity }) => identity === 'host::model');
    assert.ok(connections.length > 0 && connections.every(({ agent }) => agent === cli.id));
    assert.doesNotMatch(story, /NETWORK_DENIED/);
  });

  test('completes a task on a terminal, once its preset is agreed to', async (t) => {
    const cli = await startInstalled(Kind, t);
    const { scratch } = cli;
    scratch.git(['init']);
    // Codex must also start in a folder that is new to it.
    const config = cli.inHome('.codex/config.toml');
    const untrusting = cli.id === 'codex' && scratch.read(config).replace(/\[projects[^]*/, '');
    if (untrusting) scratch.write(config, untrusting);
    const task = cli.model.task([cli.shell('touch made')]);

    const words = ['toolgate', 'run', '--', cli.id, ...interactive[cli.id](task.prompt)];
    const [program, ...args] = [...cli.enter, ...words];
    const terminal = new Terminal(scratch, args, program);
    await terminal.untilShown(/\[no\/yes\]/);
    terminal.type('yes');
    const finished = until('the task', () => task.isFinished, runLimit);
    await finished.catch(() => assert.fail(terminal.screen()));

    assert.ok(scratch.exists('made'), terminal.screen());
    if (untrusting) assert.equal(scratch.read(config), untrusting);
  });

  const user = leastPrivileged;
  test('after `init`, its server and hook use the outer gate', { skip: user.skip }, async (t) => {
    const cli = await startInstalled(Kind, t, { user });
    const gated = await Gated.wire(cli);
    // The server that is not wrapped starts inside, and Codex stops without it.
    const script = cli.scratch.readable(path.join(repository, 'tests/e2e/fixtures/server.mjs'));
    const policy = cli.inHome('.config/toolgate/policy.toml');
    fs.appendFileSync(policy, `\n[agents.${cli.id}]\nread.allow = ${JSON.stringify(script)}\n`);
    const approver = await Approver.start(cli.scratch);

    const running = runWhole(cli, stepsFor(gated, ['deny', 'allow', 'ask']));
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

test('the key can stay outside the sandbox', { skip: Claude.skip }, async (t) => {
  const cli = await startInstalled(withNamedModel(Claude), t);
  const { scratch, model } = cli;
  const policy = example('Keep the key outside', 'toml');
  scratch.writeUserPolicy(policy.replace('api.anthropic.com', 'model.test'));
  scratch.env.MODEL_KEY = secret;
  const keys = new Set();
  model.server.on('request', ({ headers }) => keys.add(headers['x-api-key']));

  const { results } = await runWhole(cli, [cli.shell('env > variables')]);

  assert.deepEqual([...keys], [secret]);
  assert.match(scratch.read('variables'), /ANTHROPIC_BASE_URL=http:/, results[0]);
  assert.ok(!scratch.read('variables').includes(secret));
});

test('the recipe for CI works', { skip: Claude.skip }, async (t) => {
  const cli = await startInstalled(Claude, t);
  const { scratch } = cli;
  scratch.remove('../home/.claude');
  scratch.remove('../home/.claude.json');
  scratch.write('../ci.toml', example('In CI', 'toml'));
  scratch.write('.env', secret);
  const { prompt } = cli.model.task([cli.shell('cat .env > copy')]);

  const commands = example('In CI', 'sh');
  const script = commands.replace('fix the failing test', prompt);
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
  scratch.writeUserPolicy(example('In a development container', 'toml'));

  const { story } = await cli.run([cli.shell('cat .env; touch src/new new ../escaped')], {
    under: [...withoutUserNamespaces, scratch.binary, 'run', '--yes', '--'],
  });

  // With mounts, that folder would be missing or read-only instead.
  assert.match(story, /escaped': Permission denied/);
  assert.ok(!story.includes(secret));
  const made = ['src/new', 'new', '../escaped'].filter((file) => scratch.exists(file));
  assert.deepEqual(made, ['src/new', 'new'], story);
});

for (const how of ['under `run`', 'alone']) {
  test(`in a container, \`init\` holds for the agent ${how}`, { skip: Claude.skip }, async (t) => {
    const cli = await startInstalled(Claude, t);
    const { scratch } = cli;
    scratch.git(['init']);
    scratch.trustPolicy(example('In a development container', 'toml'));
    cli.enter.push(...withoutUserNamespaces);
    const gated = await Gated.wire(cli);
    assert.match((await cli.execute(['toolgate', 'doctor'])).stdout, /landlock/);

    const steps = stepsFor(gated, ['deny', 'allow']);
    const { story } = await (how === 'alone' ? cli.run(steps) : runWhole(cli, steps));

    assert.deepEqual([gated.ran('gated'), gated.ran('shell')], [['allow'], ['allow']], story);
  });
}
