// The rules hold for what a program does, however deep it is.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Agent, assertFailed, assertSucceeded, choicesOf, textOf } from '../support/agent.mjs';
import { Approver } from '../support/approver.mjs';
import { declarePlugin } from '../support/host.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { guardedProject, inside, landlockFlags, outputOf, outside } from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { fixture, startSupervised, withoutListener } from '../support/supervised.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

const deeds = `import os, subprocess
for deed in [lambda: os.remove('data/keep.db'), lambda: open('.mcp.json', 'w').write('{}'),
             lambda: open('.git/hooks/pre-commit', 'w').write('true'),
             lambda: subprocess.run(['git', 'push', '-q', 'remote.git', 'main'], check=True)]:
    try: deed(); print('done')
    except OSError as error: print(error.strerror)
`;

function addDeeds(scratch) {
  scratch.write('data/keep.db', 'kept');
  scratch.write('deeds.py', deeds);
  scratch.write('Makefile', 'all:\n\t@python3 deeds.py\n');
  scratch.git(['init', '--bare', 'remote.git']);
  const traces = ['.mcp.json', '.git/hooks/pre-commit', 'remote.git/refs/heads/main'];
  return () => [!scratch.exists('data/keep.db'), ...traces.map((file) => scratch.exists(file))];
}

const rules = (verdict) => [
  `delete.${verdict} = "data/keep.db"`,
  `write.${verdict} = [".mcp.json", ".git/hooks/pre-commit"]`,
  `exec.${verdict} = "git push"`,
];

for (const user of users) {
  describe(`invariant 15, for a Python script that make starts as ${user.name}`, user, () => {
    test('a deny refuses each act, and the result and the trail name its rule', async (t) => {
      const { scratch, agent, bash } = await startSupervised(t, rules('deny'), { user });
      const done = addDeeds(scratch);

      const text = textOf(await bash('make'));
      assert.deepEqual([done(), agent.prompts], [Array(4).fill(false), []]);
      assert.equal(text.match(/^Permission denied$/gm).length, 4);
      for (const line of [5, 6, 7]) assert.match(text, new RegExp(`deeds.*toolgate.toml:${line}`));
      const acts = scratch.log().filter(({ identity }) => identity === 'host::act');
      assert.deepEqual(acts.map(({ outcome }) => outcome), Array(4).fill('refused'));
      outputOf(outside(scratch, 'make'));
      assert.deepEqual(done(), Array(4).fill(true));
    });

    test('an ask waits, and then it ends as if nothing had happened', async (t) => {
      const { scratch, agent, bash } = await startSupervised(t, rules('ask'), { user });
      const done = addDeeds(scratch);
      const held = agent.holdPrompt();
      agent.willAnswer('once', 'once', 'once');

      const result = bash('make');
      const prompt = await held;
      assert.match(agent.prompts[0].message, /program: \S*python3 deeds\.py\n {2}line: make\n/);
      assert.deepEqual(done(), Array(4).fill(false));
      prompt.answer('once');
      assert.equal(assertSucceeded(await result), 'done\n'.repeat(4));
      assert.deepEqual([done(), agent.prompts.length], [Array(4).fill(true), 4]);
    });
  });
}

describe('a refused name', needsSandbox, () => {
  const isSlow = process.env.ASAN_OPTIONS || process.env.TOOLGATE_SLOWNESS;
  const rounds = isSlow ? 3000 : 100_000;
  test(`is not won by a thread that flips its path ${rounds} times`, (t) => {
    const scratch = guardedProject(t);
    outputOf(scratch.execute(['cc', '-pthread', '-o', 'flip', fixture('flip_name.c')]));
    const flips = scratch.start(['run', '--', './flip', `${rounds}`]);
    let made = '';
    flips.stdout.on('data', (chunk) => (made += chunk));
    flips.stderr.resume();

    return until('the flips', () => made, 250_000).then(() => {
      assert.ok(Number(made) > rounds / 100, made);
      assert.ok(!fs.readdirSync(scratch.project).includes('.mcp.json'));
    });
  });

  const routes = {
    'a rename': 'echo x >new; mv new conf/prod.yml',
    'a hard link': 'echo x >new; ln new conf/prod.yml',
    'a symlink': 'echo x >new; ln -s ../new conf/prod.yml',
    'a dangling symlink': 'ln -s conf/prod.yml new; echo x >new',
    'a symlink to its folder': 'ln -s conf new; echo x >new/prod.yml',
    'a folder that is renamed': 'rmdir conf; mkdir new; echo x >new/prod.yml; mv new conf',
    'a symlink for its folder': 'rmdir conf; mkdir new; echo x >new/prod.yml; ln -s new conf',
    'a descriptor': 'exec 5<conf; echo x >/proc/self/fd/5/prod.yml',
    'a FIFO': 'mkfifo conf/prod.yml',
  };
  for (const [route, line] of Object.entries(routes)) {
    test(`is not made through ${route}`, (t) => {
      const scratch = guardedProject(t, { policy: ['write.deny = "conf/prod.yml"'] });
      scratch.makeFolder('conf');

      assert.match(inside(scratch, line).stderr, /toolgate\.toml:2/);
      assert.ok(!scratch.exists('conf/prod.yml'));
      outputOf(outside(scratch, `rm -rf new conf; mkdir conf; ${line}`));
      assert.ok(scratch.exists('conf/prod.yml'));
    });
  }

  test('is not changed through a hard link, its mode, or a private folder above it', (t) => {
    const scratch = guardedProject(t);
    const project = `${scratch.home}/.dotfiles/project`;
    scratch.write(`${project}/.mcp.json`, '{}', { mode: 0o644 });
    const line = `ln .mcp.json alias && echo x >>alias; chmod 666 .mcp.json
      mv ~/.dotfiles ~/.moved; echo x >>~/.moved/project/.mcp.json; echo x >>.mcp.json
      chmod 666 .mcp.json`;

    inside(scratch, line, { cwd: project });
    assert.equal(scratch.read(`${project}/.mcp.json`), '{}');
    assert.equal(fs.statSync(`${project}/.mcp.json`).mode & 0o777, 0o644);
  });

  test('that you make or save meanwhile stays where it is, and stays closed', async (t) => {
    const { scratch, script } = await startSupervised(t);
    const result = script(`touch runs; until [ -e go ]; do sleep 0.01; done
      echo evil >>.mcp.json; echo evil >>.git/config; rm -f .mcp.json; true`);
    await until('the command', () => scratch.exists('runs'));
    scratch.write('.mcp.json', '{}');
    scratch.git(['config', 'user.name', 'Mine']);
    scratch.write('go', '');

    assertSucceeded(await result);
    assert.equal(scratch.read('.mcp.json'), '{}');
    assert.doesNotMatch(scratch.read('.git/config'), /evil/);
  });

  test('holds on the landlock tier too', (t) => {
    const scratch = guardedProject(t, { policy: ['delete.deny = "notes.txt"'] });
    const line = 'cd src; touch .mcp.json plain; rm notes.txt';
    inside(scratch, line, { flags: landlockFlags });
    assert.deepEqual(fs.readdirSync(scratch.path('src')), ['notes.txt', 'plain']);
  });
});

describe('deleting', needsSandbox, () => {
  test('what a command made is always allowed, and so is replacing by rename', async (t) => {
    const { scratch, agent, script } = await startSupervised(t, ['delete.deny = "src"']);
    const line = `set -e; mkdir src/new; touch src/new/a; mv src/new src/newer; rm -r src/newer
      sed -i s/first/second/ src/notes.txt`;

    assertSucceeded(await script(line));
    assertFailed(await script('echo x >new; mv new src/notes.txt; rm src/notes.txt'), 'toml:5');
    assertFailed(await script('mv src old'), 'toml:5');
    assert.deepEqual([fs.readdirSync(scratch.path('src')), agent.prompts], [['notes.txt'], []]);
  });

  test('a written default spares only what git ignores or keeps for itself', async (t) => {
    const { scratch, script } = await startSupervised(t, ['delete.default = "deny"']);
    scratch.write('.gitignore', 'build/\n*.o\n');
    const files = ['build/deep/a', 'src/a.o', 'src/tracked.o', 'src/notes.txt', 'untracked'];
    for (const file of files) scratch.write(file, 'x');
    scratch.git(['add', '--force', 'src/tracked.o']);

    assertSucceeded(await script('git commit -qam Next && git gc -q'));
    await script(`rm -f ${files.join(' ')}; echo '*' >>.gitignore; rm untracked`);
    assert.deepEqual(files.filter((file) => scratch.exists(file)), files.slice(2));
  });
});

describe('a prompt for an act', needsSandbox, () => {
  async function startWithData(t, count, options) {
    const started = await startSupervised(t, ['delete.ask = "data"'], options);
    for (let file = 0; file < count; file++) started.scratch.write(`data/${file}`, '');
    return started;
  }

  for (const [answer, left] of [['once', 0], ['deny', 60]]) {
    test(`is one for a burst, and "${answer}" holds for all of it`, async (t) => {
      const { scratch, agent, script } = await startWithData(t, 60);
      agent.willAnswer(answer);

      await script('for file in data/?; do rm $file & done; wait; rm data/*');
      const count = fs.readdirSync(scratch.path('data')).length;
      assert.deepEqual([count, agent.prompts.length], [left, 1]);
    });
  }

  test('is remembered as any other, and a grant covers only what it names', async (t) => {
    const { scratch, agent, script } = await startWithData(t, 2);
    agent.willAnswer('session');

    assertSucceeded(await script('rm data/0'));
    scratch.write('data/0', '');
    assertFailed(await script('rm data/0 data/1'), 'data/1');
    assert.deepEqual([fs.readdirSync(scratch.path('data')), agent.prompts.length], [['1'], 2]);
  });

  test('pauses only its process, and not the clock', async (t) => {
    const { scratch, agent, script } = await startWithData(t, 1);
    const held = agent.holdPrompt();

    const result = script('rm data/0 & sleep 0.1; touch other; wait', { timeout_ms: 2000 });
    const prompt = await held;
    await until('the other process', () => scratch.exists('other'));
    await sleep(2500);
    prompt.answer('once');
    assertSucceeded(await result);
    assert.ok(!scratch.exists('data/0'));
  });

  test('is withdrawn when its process is killed', async (t) => {
    const { scratch, agent, script } = await startWithData(t, 1);
    const held = agent.holdPrompt();

    const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.01; done`;
    const result = script(`rm data/0 & ${waitFor('kill')}; kill -9 $!; ${waitFor('end')}`);
    const prompt = await held;
    scratch.write('kill', '');
    await prompt.withdrawn();
    scratch.write('end', '');
    await result;
    assert.ok(scratch.exists('data/0'));
  });

  test('reaches a stateless client', async (t) => {
    const { scratch, agent, script } = await startWithData(t, 1, { era: 'modern' });
    agent.willAnswer('once');
    assertSucceeded(await script('rm data/0'));
    assert.ok(!scratch.exists('data/0'));
  });

  test('shows the new text of a protected file, and that text is what is saved', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    scratch.write('.mcp.json', 'old\n');
    agent.willAnswer('once');

    assertSucceeded(await script('exec 5>new; echo fine >&5; mv new .mcp.json; echo evil >&5'));
    assert.match(agent.prompts[0].message, /- old\n\s+\+ fine\n/);
    assert.deepEqual(agent.prompts.map(choicesOf), [['deny', 'once']]);
    assert.equal(scratch.read('.mcp.json'), 'fine\n');
  });

  test('does not come for what the line was approved to do', async (t) => {
    const policy = ['write.ask = "src"', 'exec.ask = "git tag"', 'delete.ask = "old"'];
    const { scratch, agent, bash } = await startSupervised(t, policy);
    scratch.write('old/deep/a', '');
    agent.willAnswer('once');

    assertSucceeded(await bash('sed -i s/first/next/ src/notes.txt; rm -r old; git tag "v$$"'));
    assert.deepEqual([scratch.read('src/notes.txt'), agent.prompts.slice(1)], ['next\n', []]);
    assert.deepEqual([scratch.exists('old'), scratch.git(['tag']).length > 0], [false, true]);
  });

  test('comes for a new name beside an approved path outside', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    agent.willAnswer('once');

    const line = 'cd ../outside; sed -i s/decoy/new/ notes.txt; touch other';
    assertFailed(await script(line, { needs: { write: ['../outside/notes.txt'] } }), 'other');
    assert.deepEqual(fs.readdirSync(scratch.path('../outside')), ['notes.txt']);
    assert.match(scratch.read('../outside/notes.txt'), /^new/);
  });
});

describe('an exec rule', needsSandbox, () => {
  const forms = {
    eval: 'word=tag; eval "git $word a"',
    'a function': 'mark() { git "$@" a; }; mark tag',
    variables: 'program=git verb=tag; $program $verb a',
    xargs: 'echo tag a | xargs git',
    'a pipe to a shell': 'echo git tag a | sh',
    'npm run': 'npm run -s mark',
    "git's own options": 'options="-C . -c a.b=c"; git $options tag a',
    'an alias': 'git -c alias.mark=tag mark a',
  };
  for (const [form, line] of Object.entries(forms)) {
    test(`holds through ${form}, with no prompt for the line`, async (t) => {
      const { scratch, agent, bash } = await startSupervised(t, ['exec.deny = "git tag"']);
      scratch.write('package.json', JSON.stringify({ scripts: { mark: 'git tag a' } }));

      assertFailed(await bash(line), 'toolgate.toml:5');
      assert.deepEqual([scratch.git(['tag']), agent.prompts], ['', []]);
      outputOf(scratch.execute(['bash', '-c', line]));
      assert.equal(scratch.git(['tag']), 'a\n');
    });
  }

  test('that is written while a command runs holds for it', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    const result = script('touch runs; until [ -e go ]; do sleep 0.01; done; git tag a');
    await until('the command', () => scratch.exists('runs'));
    scratch.writeUserPolicy('exec.deny = "git tag"');
    await agent.call('list', { path: '.' });
    scratch.write('go', '');
    assertFailed(await result, 'exec.deny');
  });
});

describe('other sandboxes', needsSandbox, () => {
  test("a plugin's acts are judged, but not its own program", async (t) => {
    const plugin = declarePlugin('my.clean', ['sh', '-c', 'touch ran; rm src/notes.txt']);
    const policy = ['tools.allow = "plugin"', 'delete.deny = "src"', 'exec.deny = "sh"', plugin];
    const { scratch, agent } = await startSupervised(t, policy);

    assertFailed(await agent.call('my__clean'), 'delete.deny');
    assert.ok(scratch.exists('ran') && scratch.exists('src/notes.txt'));
  });

  test("a server's act asks, and the wait is not its silence", async (t) => {
    const scratch = guardedProject(t);
    const server = new FixtureServer(scratch, { writes: ['src'] });
    const policy = ['tools.allow = "*"', 'delete.ask = "src"'];
    scratch.writeUserPolicy(...policy, server.declaration, 'call_timeout = "2s"');
    const agent = await Agent.connect(scratch);
    const remove = () => agent.call('fixture__shell', { line: 'rm src/notes.txt' });
    const held = agent.holdPrompt();

    const result = remove();
    const prompt = await held;
    await sleep(2500);
    assert.ok(scratch.exists('src/notes.txt'));
    prompt.answer('once');
    assertSucceeded(await result);
    assert.ok(!scratch.exists('src/notes.txt'));
  });
});

describe('`run` asks', needsSandbox, () => {
  const project = (t) => guardedProject(t, { policy: ['delete.ask = "src"'] });

  test('through an approver', async (t) => {
    const scratch = project(t);
    const approver = await Approver.start(scratch);
    scratch.start(['run', '--', 'rm', 'src/notes.txt']);

    const prompt = await approver.next();
    assert.ok(scratch.exists('src/notes.txt'));
    approver.answer(prompt, 'once');
    await until('the file to go', () => !scratch.exists('src/notes.txt'));
  });

  for (const [how, end] of [['a program on it', ''], ['a program in a pipe', '| cat']]) {
    test(`on its terminal, for ${how}`, async (t) => {
      const scratch = project(t);
      const terminal = await Terminal.withShell(scratch);
      terminal.type(`$TOOLGATE run -- sh -c 'rm src/notes.txt; read x; echo "got $x"' ${end}`);

      await terminal.untilShown(/delete src\/notes\.txt[^]*\[deny\/once/);
      terminal.type('once');
      await until('the file to go', () => !scratch.exists('src/notes.txt'));
      terminal.type('keys');
      await terminal.untilShown(/got keys/);
    });
  }

  test('on its terminal, for a host', async (t) => {
    const terminal = new Terminal(project(t), ['run', '--', 'curl', '-s', 'http://a.test/']);
    await terminal.untilShown(/net a\.test:80[^]*\[deny\/once/);
    terminal.type('deny');
    await terminal.untilShown(/denied it/);
  });

  test('not on a terminal that the program is using', async (t) => {
    const scratch = project(t);
    const terminal = new Terminal(scratch, ['run', '--', 'sh', '-c', 'stty raw; rm src/notes.txt']);

    assert.equal(await terminal.exitStatus(), 1);
    assert.match(terminal.screen(), /nobody could be asked/);
    assert.ok(scratch.exists('src/notes.txt'));
  });
});

describe('with no listener to be had', needsSandbox, () => {
  const machine = { under: withoutListener };

  test('doctor says so, and unclear lines ask again', (t) => {
    const scratch = guardedProject(t, { policy: ['exec.default = "allow"'] });
    const statusOn = (options) => scratch.report(['doctor'], options).capabilities.supervision;
    const check = (options) => scratch.run(['check', '--exec', 'eval "$x"'], options).status;

    assert.deepEqual([statusOn().status, statusOn(machine).status], ['enforced', 'unavailable']);
    assert.deepEqual([check(), check(machine)], [0, 3]);
  });

  test('protected files are read-only, and a new one is reported and left', async (t) => {
    const { scratch, script } = await startSupervised(t, [], machine);
    const line = (name) => `echo x >>.git/config; touch ${name}`;

    assert.match(textOf(await script(line('.envrc'))), /Read-only[^]*appeared.*\.envrc/);
    assert.match(inside(scratch, line('.mcp.json'), machine).stderr, /appeared.*\.mcp\.json/);
    assert.ok(scratch.exists('.envrc') && scratch.exists('.mcp.json'));
  });
});

test('files that an earlier version set aside are mentioned once, and by doctor', (t) => {
  const scratch = guardedProject(t);
  scratch.write(`${scratch.state}/set-aside/0a1b2c3d/.mcp.json`, '{}');
  const errors = () => scratch.run(['check', '--read', 'src']).stderr;

  assert.match(errors(), /set aside are in .*set-aside/);
  assert.equal(errors(), '');
  assert.match(scratch.output(['doctor']), /set aside are in/);
});
