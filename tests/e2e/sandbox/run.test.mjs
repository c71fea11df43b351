// `run` as a command: on pipes and on a terminal, what its rules open, and what it says.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { needsSandbox, noLandlock, noSandbox } from '../support/machine.mjs';
import { processesOf } from '../support/processes.mjs';
import {
  assertRefused,
  guardedProject,
  inside,
  landlockFlags,
  outputOf,
  outside,
  secret,
} from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

describe('on pipes', needsSandbox, () => {
  test('the three streams pass, with nothing added and no policy needed', (t) => {
    const scratch = new Scratch(t);
    const command = ['sh', '-c', 'cat; echo "$0" >&2; pwd >where', '--not a flag'];

    assert.deepEqual(scratch.run(['run', '--', ...command], { input: 'typed' }), {
      status: 0,
      stdout: 'typed',
      stderr: '--not a flag\n',
    });
    assert.equal(scratch.read('where'), `${scratch.project}\n`);
  });

  test('the exit status is the one that a shell would give', (t) => {
    const scratch = new Scratch(t);
    scratch.write('plain.txt', '');

    for (const [expected, ...command] of [
      [3, 'sh', '-c', 'exit 3'],
      [126, './plain.txt'],
      [127, 'no-such-program'],
      [128 + 9, 'sh', '-c', 'kill -KILL $$'],
      [128 + 13, 'sh', '-c', 'kill -PIPE $$'],
      [128 + 15, 'sh', '-c', 'kill -TERM $$'],
    ]) {
      assert.equal(scratch.run(['run', '--', ...command]).status, expected, command.join(' '));
    }
    assert.match(scratch.run(['run', '--', 'no-such-program']).stderr, /no-such-program/);
  });

  test('SIGTERM reaches the command, which may tidy up', async (t) => {
    const scratch = new Scratch(t);
    const line = 'trap "exit 9" TERM; touch ready; sleep 60 & wait';
    const child = scratch.start(['run', '--', 'sh', '-c', line]);
    await until('the command', () => scratch.exists('ready'));

    child.kill('SIGTERM');
    assert.deepEqual(await once(child, 'exit'), [9, null]);
  });

  test('a bad policy starts nothing', (t) => {
    const scratch = guardedProject(t);
    scratch.writeUserPolicy('sandbox.limits.memory = "plenty"');
    assertRefused(scratch, [], /policy\.toml:1/);
  });
});

for (const [tier, flags, skip] of [
  ['full', '', noSandbox],
  ['landlock', landlockFlags.join(' '), noLandlock()],
]) {
  describe(`on a terminal, on the ${tier} tier`, { skip }, () => {
    // Types the command into a shell outside, and waits until the script has printed "ready" and
    // `waiter` is blocked: a shell can miss a signal that comes just before it blocks.
    async function start(t, script, waiter = 'sh script.sh') {
      const scratch = new Scratch(t);
      scratch.write('script.sh', script);
      const terminal = await Terminal.withShell(scratch);
      terminal.type(`$TOOLGATE run ${flags} -- sh script.sh`);
      await terminal.untilShown(/^ready/m);
      const state = () => processesOf(scratch).find(({ command }) => command === waiter)?.state;
      await until(`${waiter} to block`, () => state() === 'S');
      return { terminal, state };
    }

    async function lastStatus(terminal) {
      await terminal.untilShown(/outer> *\n*$/);
      terminal.type('echo "[exit $?]"');
      return terminal.exitStatus();
    }

    test("the command sees the window's size, and hears when it changes", async (t) => {
      const script = 'trap "stty size; exit" WINCH; stty size; echo ready; sleep 60 & wait';
      const { terminal } = await start(t, script);
      assert.match(terminal.screen(), /^24 200$/m);

      terminal.resize(30, 150);
      await terminal.untilShown(/^30 150$/m);
    });

    test('Ctrl-C ends the command', async (t) => {
      const { terminal } = await start(t, 'echo ready; exec sleep 60', 'sleep 60');
      terminal.press('C-c');
      assert.equal(await lastStatus(terminal), 130);
    });

    test('a command that catches Ctrl-C goes on', async (t) => {
      const script = 'trap "echo caught" INT; echo ready; until read -r n; do :; done; exit $n';
      const { terminal } = await start(t, script);
      terminal.press('C-c');
      await terminal.untilShown(/caught/);

      terminal.type('5');
      assert.equal(await lastStatus(terminal), 5);
    });

    test('Ctrl-Z stops the command, and `fg` resumes it', async (t) => {
      const { terminal, state } = await start(t, 'echo ready; read -r code; exit $code');
      terminal.press('C-z');
      await terminal.untilShown(/Stopped.*outer>/s);
      await until('the command to stop', () => state() === 'T');

      terminal.type('fg');
      await until('the command to resume', () => state() !== 'T');
      terminal.type('6');
      assert.equal(await lastStatus(terminal), 6);
    });
  });
}

describe('rules', needsSandbox, () => {
  test('an allow opens a folder outside the project, for reading or for writing', (t) => {
    const scratch = guardedProject(t);
    const folder = JSON.stringify(scratch.path('../outside'));
    const line = 'cat ../outside/notes.txt; touch ../outside/new';

    scratch.writeUserPolicy(`read.allow = ${folder}`);
    assert.equal(inside(scratch, line).stdout, secret);
    assert.ok(!scratch.exists('../outside/new'));
    scratch.writeUserPolicy(`write.allow = ${folder}`);
    outputOf(inside(scratch, line));
    assert.ok(scratch.exists('../outside/new'));
  });

  test('a write deny costs no read, and a path that asks is closed', (t) => {
    const scratch = guardedProject(t, { policy: ['write.deny = "src"', 'read.ask = "drafts"'] });
    scratch.write('drafts/plan.txt', secret);
    const line = 'cat src/notes.txt drafts/plan.txt; touch src/new drafts/new new';

    assert.equal(inside(scratch, line).stdout, 'first\n');
    assert.deepEqual(['src/new', 'drafts/new', 'new'].filter((f) => scratch.exists(f)), ['new']);
  });

  test('a broad read leaves the credential stores closed', (t) => {
    const scratch = guardedProject(t, { policy: ['read.allow = "~"'] });
    scratch.write('../home/letter.txt', 'open');

    assert.equal(inside(scratch, 'cat ../home/letter.txt ../home/.ssh/id_decoy').stdout, 'open');
  });

  test('a .env that appears between two runs is closed to the second', (t) => {
    const scratch = guardedProject(t);
    scratch.write('src/deep/kept.txt', 'open');
    outputOf(inside(scratch, 'true'));
    scratch.write('src/deep/.env', secret);

    assert.equal(inside(scratch, 'cat src/deep/kept.txt src/deep/.env').stdout, 'open');
  });

  test('`sandbox.env` lets a variable in, and CA settings need no rule', (t) => {
    const scratch = guardedProject(t, { policy: ['sandbox.env = ["WANTED"]'] });
    scratch.write('../certificates/own.pem', 'certificate');
    const SSL_CERT_FILE = scratch.path('../certificates/own.pem');
    Object.assign(scratch.env, { WANTED: 'wanted', OTHER: secret, SSL_CERT_FILE });

    const line = 'echo "$WANTED,$OTHER,$HOME,$(cat "$SSL_CERT_FILE")"';
    assert.equal(outputOf(inside(scratch, line)), `wanted,,${scratch.home},certificate\n`);
  });

  test('an untrusted file opens nothing and weakens nothing', (t) => {
    const scratch = guardedProject(t);
    scratch.env.DECOY_API_KEY = secret;
    const lines = [
      `read.allow = ${JSON.stringify(scratch.path('../outside'))}`,
      'sandbox = { env = ["DECOY_API_KEY"], allow_degraded = ["fs.write", "process.reap"] }',
    ];
    scratch.write('toolgate.toml', lines.join('\n'));
    const line = 'cat ../outside/notes.txt; printf %s "$DECOY_API_KEY"';

    assert.equal(inside(scratch, line).stdout, '');
    assertRefused(scratch, ['--tier', 'landlock'], /--allow-degraded/);
    scratch.output(['trust']);
    assert.equal(inside(scratch, line).stdout, secret + secret);
    outputOf(inside(scratch, 'true', { flags: ['--tier', 'landlock'] }));
  });

  test('a toolchain under home works, and cannot be changed', (t) => {
    const scratch = guardedProject(t);
    const version = '../home/.nvm/versions/1';
    scratch.write(`${version}/bin/tool`, '#!/bin/sh\ncat "${0%/*}/../lib/data"', { mode: 0o755 });
    scratch.write(`${version}/lib/data`, 'installed');
    scratch.env.PATH += `:${scratch.path(`${version}/bin`)}`;

    assert.equal(outputOf(inside(scratch, `echo x >${version}/lib/data; tool`)), 'installed');
  });
});

describe('the private home and /tmp', needsSandbox, () => {
  test("start with the user's settings, less the credentials", (t) => {
    const scratch = guardedProject(t);
    const gitSettings = [
      '[alias]\nlast = log -1 --format=%s',
      `[http]\nextraHeader = Authorization: Bearer ${secret}`,
      `[url "https://ada:${secret}@example.test/"]\ninsteadOf = https://example.test/`,
    ];
    scratch.write('../home/.gitconfig', `${gitSettings.join('\n')}\n`);
    scratch.write('../home/.npmrc', `save-exact=true\n//example.test/:_authToken=${secret}\n`);

    assert.equal(outputOf(inside(scratch, 'git last')), 'Start\n');
    const line = 'git config --list; cat ~/.npmrc';
    const seen = inside(scratch, line).stdout;
    assert.match(seen, /save-exact/);
    assert.ok(!seen.includes(secret), seen);
    assert.ok(outside(scratch, line).stdout.includes(secret));
  });

  test("keep what is written there from the user's own", (t) => {
    const scratch = guardedProject(t);
    const temporary = `/tmp/${path.basename(scratch.root)}.file`;
    scratch.defer(() => fs.rmSync(temporary, { force: true }));
    const line = `touch ~/.bashrc ${temporary}`;
    const made = () => ['../home/.bashrc', temporary].filter((file) => scratch.exists(file)).length;

    outputOf(inside(scratch, line));
    assert.equal(made(), 0);
    outputOf(outside(scratch, line));
    assert.equal(made(), 2);
  });
});

describe('afterwards', needsSandbox, () => {
  test('a protected file that was there before stays', (t) => {
    const scratch = guardedProject(t);
    scratch.write('.mcp.json', '{}');

    assert.deepEqual(inside(scratch, 'cat .mcp.json'), { status: 0, stdout: '{}', stderr: '' });
    assert.equal(scratch.read('.mcp.json'), '{}');
  });

  test('a failure on a closed path is explained by its rule', (t) => {
    const scratch = guardedProject(t, { policy: ['write.deny = "src"'] });
    scratch.write('load.sh', 'cat .env');
    const errorsOf = (...command) => scratch.run(['run', '--', ...command]).stderr;

    assert.match(errorsOf('cat', '.env'), /toolgate\.toml:1/);
    assert.match(errorsOf('sh', 'load.sh'), /toolgate\.toml:1/);
    assert.match(errorsOf('touch', 'src/new'), /toolgate\.toml:2/);
    assert.match(errorsOf('cat', scratch.path('../outside/notes.txt')), /read\.allow/);
    assert.doesNotMatch(errorsOf('cat', 'missing.txt'), /toolgate/);
  });
});

describe('--stage', needsSandbox, () => {
  const staged = { flags: ['--stage'] };
  const edits = 'echo second >src/notes.txt && mkdir new && echo made >new/file && rm old.txt';
  const untouched = ['first\n', undefined, 'old\n'];
  const changesIn = (scratch) =>
    scratch.report(['changes']).changes.map((change) => `${change.kind} ${change.path}`);

  function stage(t) {
    const scratch = guardedProject(t);
    scratch.write('old.txt', 'old\n');
    outputOf(inside(scratch, edits, staged));
    const contents = () =>
      ['src/notes.txt', 'new/file', 'old.txt'].map((file) =>
        scratch.exists(file) ? scratch.read(file) : undefined,
      );
    return { scratch, contents };
  }

  test('leaves the project untouched until `changes apply`', (t) => {
    const { scratch, contents } = stage(t);
    assert.deepEqual(contents(), untouched);
    assert.deepEqual(changesIn(scratch).sort(), [
      'added new/file',
      'deleted old.txt',
      'modified src/notes.txt',
    ]);
    assert.match(scratch.output(['changes', 'diff']), /src\/notes\.txt.*^- ?first\n\+ ?second/ms);

    scratch.output(['changes', 'apply']);
    assert.deepEqual(contents(), ['second\n', 'made\n', undefined]);
    assert.deepEqual(changesIn(scratch), []);
  });

  test('`changes discard` drops it all', (t) => {
    const { scratch, contents } = stage(t);
    scratch.output(['changes', 'discard']);

    assert.deepEqual(changesIn(scratch), []);
    assert.deepEqual(contents(), untouched);
    assert.equal(outputOf(inside(scratch, 'cat src/notes.txt', staged)), 'first\n');
  });

  for (const [index, file] of ['src/notes.txt', 'new/file', 'old.txt'].entries()) {
    test(`nothing is applied if ${file} was written meanwhile`, (t) => {
      const { scratch, contents } = stage(t);
      scratch.write(file, 'mine!\n');
      const { status, stderr } = scratch.run(['changes', 'apply']);

      assert.equal(status, 1);
      assert.ok(stderr.includes(file), stderr);
      assert.deepEqual(contents(), Object.assign([...untouched], { [index]: 'mine!\n' }));
    });
  }

  test('keeps secrets closed, and applies no protected file', (t) => {
    const scratch = guardedProject(t);
    const line = 'cat .env; echo x >.git/hooks/pre-commit; echo x >.mcp.json; echo x >plain';

    assert.equal(inside(scratch, line, staged).stdout, '');
    scratch.output(['changes', 'apply']);
    const files = ['.git/hooks/pre-commit', '.mcp.json', 'plain'];
    assert.deepEqual(files.filter((file) => scratch.exists(file)), ['plain']);
  });

  test('holds back a commit too', (t) => {
    const scratch = guardedProject(t);
    outputOf(inside(scratch, 'echo x >new && git add -A && git commit --message=Staged', staged));
    assert.equal(scratch.git(['log', '--format=%s']), 'Start\n');

    scratch.output(['changes', 'apply']);
    assert.equal(scratch.git(['log', '--format=%s']), 'Staged\nStart\n');
    assert.equal(scratch.git(['status', '--porcelain']), '?? .env\n');
  });
});
