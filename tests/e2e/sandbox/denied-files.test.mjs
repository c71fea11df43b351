// Denied and protected files stay closed, and out of the way of the programs around them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { loadDotenv } from '../support/node-18.mjs';
import { guardedProject, inside, outputOf, secret } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { anyCommand, startSupervised, withoutListener } from '../support/supervised.mjs';

const key = 'decoy-7f3a9c51e2d8';
const dotenv = [
  '\ufeffFIRST=1',
  `API_KEY=${key}`,
  '# OLD=hunter1',
  'export PORT=3000',
  'NODE_ENV="test" # Or production.',
  'PIN=4711',
  'ADMIN=hunter2',
  'DATABASE_URL=postgres://app:hunter3@localhost:5432/app',
  'PEM="-----BEGIN-----\r\nhunter4=\r\n-----END-----"',
  '',
].join('\r\n');
const program = `${loadDotenv} const { API_KEY, PORT, DATABASE_URL } = process.env;
  console.log(API_KEY, API_KEY.length, PORT, new URL(DATABASE_URL).port);`;

async function start(t, policy, options) {
  const started = await startSupervised(t, policy, options);
  started.scratch.write('.env', dotenv);
  started.scratch.write('app.js', program);
  return started;
}

describe('a denied dotenv file', needsSandbox, () => {
  for (const user of users) {
    test(`has placeholders for a program, for ${user.name}`, { skip: user.skip }, async (t) => {
      const { scratch, agent, bash, script } = await start(t, [], { user });

      const output = assertSucceeded(await bash('node app.js'));
      assert.match(output, /^toolgate-placeholder 20 3000 5432\n[^]*\.env is denied.*placeholders/);
      const whole = assertSucceeded(await script('cat .env'));
      assert.doesNotMatch(whole, /hunter|4711|decoy|masked/);
      assert.match(whole, /^FIRST=1\n.*\nexport PORT=3000\nNODE_ENV=test\n/);
      assert.doesNotMatch(assertSucceeded(await bash('git status')), /\.env/);
      assertFailed(await bash('cat .env'), 'toolgate.toml:1');
      assert.deepEqual([scratch.read('.env'), agent.prompts], [dotenv, []]);
    });
  }

  test('has placeholders with no supervisor too, and nothing can replace it', async (t) => {
    const { scratch, bash, script } = await start(t, [], { under: withoutListener });

    assert.match(assertSucceeded(await bash('node app.js')), /^toolgate-placeholder 20 3000 5432/);
    assertSucceeded(await script('cat .env >copy'));
    for (const line of ['chmod u+w .env', 'cat copy >.env', 'mv -f copy .env', 'rm -f .env'])
      assertFailed(await script(line));
    assert.doesNotMatch(scratch.read('copy'), /hunter|decoy/);
    assert.equal(scratch.read('.env'), dotenv);
  });

  test('keeps each name, and each value that is plainly a setting', async (t) => {
    const { scratch, script } = await start(t);
    const settings = ['TIMEOUT_MS=120000', 'AWS_REGION=us-east-1', 'LOG_LEVEL=warning'];
    settings.push('DB=file:./dev.db', 'API=http://localhost:3000/api/v1');
    const secrets = ['stripeKey=hunter', 'KEY_MODE=hunter', 'HOOK=https://a.test/hunter'];
    scratch.write('.env', [...settings, ...secrets, 'aHVudGVyMg==', 'aHVudGVyMjM='].join('\n'));

    const [shown] = assertSucceeded(await script('cat .env; echo end')).split('\nend');
    assert.deepEqual(shown.replaceAll('toolgate-placeholder', '?').split('\n'), [
      ...settings,
      'stripeKey=?',
      'KEY_MODE=?',
      'HOOK=https://placeholder.invalid/?',
    ]);
  });

  test('is real for a line that a rule names, and masked in its output', async (t) => {
    const { scratch, bash } = await start(t, ['sandbox.real_dotenv = "node app.js"']);

    assert.match(assertSucceeded(await bash('node app.js')), /^\[masked\] 18 3000/);
    assert.match(assertSucceeded(await bash('node app.js; true')), /^toolgate-placeholder/);
    assert.match(scratch.output(['run', '--', 'node', 'app.js']), /^\[masked\] 18 3000/);
  });

  test('is real for a line after one answer', async (t) => {
    const { agent, bash } = await start(t);
    const needs = { real_dotenv: true };
    agent.willAnswer('session');

    for (let round = 0; round < 2; round++)
      assert.match(assertSucceeded(await bash('node app.js', { needs })), /^\[masked\] 18/);
    assertFailed(await bash('node app.js | rev', { needs }), 'denied it');
    assert.equal(agent.prompts.length, 2);
  });

  test('can be added to, but never loses its values to placeholders', async (t) => {
    const { scratch, agent, bash, script } = await start(t, ['write.ask = ".env"']);
    agent.willAnswer(...Array(6).fill('once'));

    assertSucceeded(await bash('echo A=1 >>.env'));
    for (const line of [
      'sed -i s/3000/4000/ .env',
      'cp .env /tmp/a; grep PORT /tmp/a >.env',
      'cat /tmp/a >.env',
      'git stash --all && git stash pop',
    ])
      assert.match(textOf(await script(line)), /was not replaced/, line);
    assertFailed(await script(`python3 -c 'import os; os.truncate(".env", 0)'`));
    assert.equal(scratch.read('.env'), `${dotenv}A=1\n`);
  });
});

describe('a denied file that git tracks', needsSandbox, () => {
  for (const file of ['.env', 'deploy.sh']) {
    test(`${file} is passed over by status, commit and stash`, async (t) => {
      const scratch = guardedProject(t, { policy: ['builtins = true', ...anyCommand] });
      scratch.writeUserPolicy('read.deny = "deploy.sh"');
      scratch.write(file, `KEY=${key}\n`, { mode: file === '.env' ? 0o600 : 0o700 });
      scratch.git(['add', file]);
      scratch.git(['commit', '--message=Add']);
      const agent = await Agent.connect(scratch);
      const output = async (command) => assertSucceeded(await agent.call('bash', { command }));

      for (const mine of [`KEY=${key}\n`, 'KEY=changed-by-the-user\n']) {
        if (mine !== scratch.read(file)) fs.writeFileSync(scratch.path(file), mine);
        await output('echo more >>src/notes.txt && git stash -q && git stash pop -q');
        assert.equal(await output('git status --porcelain'), ' M src/notes.txt\n');
        await output('git commit -qam More && git add -A && git diff --cached --quiet');
        assert.match(await output(`node -e 'fs.readFile("${file}", console.log)'`), /EACCES/);
        assert.deepEqual(
          [scratch.git(['show', `HEAD:${file}`]), scratch.read(file)],
          [`KEY=${key}\n`, mine],
        );
      }
      assert.ok(scratch.git(['status', '--porcelain']).includes(` M ${file}`));
    });
  }
});

describe('an untracked policy', needsSandbox, () => {
  test('is added by `git add -A`, and left alone by a stash and by `clean`', (t) => {
    const scratch = guardedProject(t);
    scratch.git(['rm', '--cached', 'toolgate.toml']);
    scratch.git(['commit', '--message=Untrack']);

    outputOf(
      inside(scratch, 'git status; touch a; git stash -u && git stash pop && git clean -fd'),
    );
    assert.deepEqual(
      ['toolgate.toml', 'a'].map((file) => scratch.exists(file)),
      [true, false],
    );
    outputOf(inside(scratch, 'git stash -u; git add -A'));
    assert.equal(scratch.git(['diff', '--cached', '--name-only']), 'toolgate.toml\n');
  });
});

describe('a pattern for a kind of file', needsSandbox, () => {
  test("spares a Python environment's packages, but nothing that is moved there", (t) => {
    const scratch = guardedProject(t);
    scratch.writeUserPolicy('read.deny = "*.pem"');
    const packages = '.venv/lib/python3.11/site-packages';
    scratch.write(`${packages}/certifi/cacert.pem`, 'public\n');
    scratch.write('key.pem', secret);

    const line = `mv key.pem ${packages}; ln key.pem ${packages}
      cat *.pem ${packages}/*.pem ${packages}/*/*.pem`;
    assert.equal(inside(scratch, line).stdout, 'public\n');
    assert.ok(scratch.exists('key.pem'));
  });
});

describe('a write that would miss your home fails', needsSandbox, () => {
  test('where a server is told to keep its data', async (t) => {
    const scratch = guardedProject(t);
    const folder = `${scratch.home}/.notes/data`;
    const server = [new FixtureServer(scratch).declaration, `env.DATA_DIR = "${folder}"`];
    scratch.writeUserPolicy('tools.allow = "*"', ...server);
    const line = 'mkdir -p $DATA_DIR && echo saved >$DATA_DIR/note';
    const save = () =>
      JSON.parse(scratch.output(['call', 'mcp:fixture:shell', JSON.stringify({ line })]));

    assert.match(save().stderr, /Read-only/);
    scratch.makeFolder(folder);
    scratch.writeUserPolicy('tools.allow = "*"', `write.allow = "${folder}"`, ...server);
    assert.deepEqual([save().status, scratch.read(`${folder}/note`)], [0, 'saved\n']);
  });

  test('beside a project that lies in it', (t) => {
    const scratch = new Scratch(t);
    const cwd = `${scratch.home}/app`;
    scratch.git(['init', cwd]);
    scratch.git(['commit', '--allow-empty', '--message=Start'], { cwd });

    const { status, stderr } = inside(scratch, 'touch ../note || git worktree add ../x', { cwd });
    assert.notEqual(status, 0);
    assert.match(stderr, /home\/note was not made[^]*home\/x was not made/);
    assert.equal(inside(scratch, 'mkdir ~/go ~/.tool', { cwd }).stderr, '');
    const saved = inside(scratch, 'touch ~/report; git config --global user.name B', { cwd });
    assert.match(saved.stderr, /home\/report is in the sandbox's own[^]*\.gitconfig is in/);
  });

  test('but a worktree that a line names asks, and is made there', async (t) => {
    const scratch = new Scratch(t);
    const cwd = `${scratch.home}/app`;
    scratch.git(['init', cwd]);
    scratch.git(['commit', '--allow-empty', '--message=Start'], { cwd });
    scratch.writeUserPolicy('builtins = true', 'tools.allow = "*"', ...anyCommand);
    const agent = await Agent.connect(scratch, { cwd });
    const add = (words) => agent.call('bash', { command: `git worktree add ${words}` });
    const made = () => ['x', 'trees'].filter((name) => fs.existsSync(`${scratch.home}/${name}`));

    assertFailed(await add('../x'), 'denied it');
    agent.willAnswer('once', 'once', 'once');
    assertFailed(await add('~/trees/y nowhere'), 'nowhere');
    assert.deepEqual(made(), []);
    // The gate looks for new files to close while a command runs, and .git is none of them.
    scratch.write(`${cwd}/look.sh`, 'sleep 1; git -C ../x status');
    assertSucceeded(await add('../x && sh look.sh'));
    assertSucceeded(await add('~/trees/y'));
    for (const tree of ['x', 'trees/y'])
      assert.equal(
        scratch.git(['status', '-sb'], { cwd: `${scratch.home}/${tree}` }),
        `## ${tree.at(-1)}\n`,
      );
    assertSucceeded(await agent.call('bash', { command: 'touch ../x/new' }));
    assert.ok(fs.existsSync(`${scratch.home}/x/new`));
  });
});
