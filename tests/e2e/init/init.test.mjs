// toolgate init: what it asks, the starter policy, and whose files it leaves be.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { unprivilegedUser } from '../support/machine.mjs';
import { Terminal } from '../support/terminal.mjs';
import { absentCommand, clients, entryOf, json, WiringScratch } from '../support/wiring.mjs';

const absent = entryOf(absentCommand);

function withEveryClient(t) {
  const scratch = new WiringScratch(t);
  for (const client of Object.keys(clients)) scratch.declare(client, 'user', 'one', absent);
  return scratch;
}

describe('asking first', () => {
  test('--dry-run shows the change, and starts and writes nothing', (t) => {
    const scratch = new WiringScratch(t);
    scratch.declare('gemini', 'user', 'one', entryOf(['sh', '-c', ': > started']));
    const before = scratch.snapshot();

    const shown = scratch.output(['init', '--dry-run']);
    assert.match(shown, /toolgate\.toml\n {2}write a starter policy[^]*\+ ?\[read\]/);
    assert.match(shown, /~\/\.gemini\/settings\.json\n {2}wrap "one": toolgate serve --name one /);
    assert.match(shown, /and set trust = true\n {2}add the hook/);
    assert.deepEqual(scratch.snapshot(), before);
    assert.ok(!scratch.exists('~/.local'));

    scratch.init();
    assert.ok(scratch.exists('started'));
  });

  test('with no terminal and no --yes, nothing changes', (t) => {
    const scratch = withEveryClient(t);
    const before = scratch.snapshot();
    const { status, stderr } = scratch.run(['init'], { input: 'yes\n' });
    assert.equal(status, 2);
    assert.match(stderr, /nothing was changed.*--yes/);
    assert.deepEqual(scratch.snapshot(), before);
  });

  for (const [answer, status] of [
    ['', 1],
    ['yes', 0],
  ]) {
    test(`on a terminal, "${answer}" ends with ${status}`, async (t) => {
      const scratch = withEveryClient(t);
      const terminal = new Terminal(scratch, ['init']);
      await terminal.untilShown(/wrap "one"[^]*Make these changes\?\s+\[no\/yes\]/);
      assert.ok(!scratch.exists('toolgate.toml'));
      terminal.press(answer, 'Enter');
      assert.equal(await terminal.exitStatus(), status);
      assert.equal(scratch.exists('toolgate.toml'), status === 0);
      const { command } = scratch.entry('cursor', 'user', 'one');
      assert.equal(command === scratch.launcher, status === 0);
    });
  }

  test('a name from a file cannot write to the terminal', (t) => {
    const scratch = new WiringScratch(t);
    scratch.declare(
      'cursor',
      'project',
      'a\x1b[2J\nforged',
      entryOf(['absent', '\x1b[2J\nforged']),
    );
    const shown = scratch.init();
    assert.ok(!shown.includes('\x1b'));
    assert.doesNotMatch(shown, /^\s*forged/m);
  });

  test('a second run changes nothing, and needs no answer', (t) => {
    const scratch = withEveryClient(t);
    for (const client of Object.keys(clients)) scratch.declare(client, 'project', 'two', absent);
    for (const flags of [[], ['--host']]) {
      scratch.init(...flags);
      const wired = scratch.snapshot();
      assert.equal(scratch.output(['init', ...flags]), 'There is nothing to change.\n');
      assert.deepEqual(scratch.snapshot(), wired);
    }
  });
});

describe('which agents', () => {
  test('one on PATH or with settings is wired, and no other', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write(`${scratch.programs}/codex`, '#!/bin/sh\n', { mode: 0o755 });
    scratch.makeFolder('~/.claude');
    scratch.declare('gemini', 'project', 'teammates', absent);
    scratch.init();
    assert.match(scratch.read('~/.codex/config.toml'), / hook codex /);
    assert.match(scratch.read('~/.claude/settings.json'), / hook claude /);
    assert.ok(!scratch.exists('~/.gemini') && !scratch.exists('~/.config/opencode'));
    assert.deepEqual(scratch.entry('gemini', 'project', 'teammates'), absent);
  });

  test('naming one leaves the others alone, and an unknown name is refused', (t) => {
    const scratch = withEveryClient(t);
    const { status, stderr } = scratch.run(['init', '--yes', 'cluade']);
    assert.equal(status, 2);
    assert.match(stderr, /"cluade" is none of claude, codex/);
    scratch.init('cursor');
    assert.equal(scratch.entry('cursor', 'user', 'one').command, scratch.launcher);
    assert.deepEqual(scratch.entry('claude', 'user', 'one'), absent);
  });

  test("an agent's own variable moves its settings", (t) => {
    const scratch = new WiringScratch(t);
    scratch.makeFolder('~/a');
    scratch.makeFolder('~/b');
    Object.assign(scratch.env, {
      CLAUDE_CONFIG_DIR: scratch.path('~/a'),
      CODEX_HOME: scratch.path('~/b'),
    });
    scratch.init();
    assert.match(scratch.read('~/a/settings.json'), / hook claude /);
    assert.match(scratch.read('~/b/config.toml'), / hook codex /);
  });

  test('in the home folder there is no project, and so no starter', (t) => {
    const scratch = withEveryClient(t);
    scratch.output(['init', '--yes'], { cwd: '~/' });
    assert.ok(!scratch.exists('~/toolgate.toml'));
    assert.equal(scratch.entry('claude', 'user', 'one').command, scratch.launcher);
  });
});

describe('the starter policy', () => {
  test('is not written to a folder such as /tmp', (t) => {
    const scratch = new WiringScratch(t);
    scratch.makeFolder('.git');
    scratch.makeFolder('mine');
    fs.chmodSync(scratch.project, 0o1777);
    assert.match(scratch.output(['init', '--dry-run'], { cwd: 'mine' }), /toolgate\.toml/);
    scratch.write('.git/HEAD', 'ref: refs/heads/main\n');
    const { status, stderr } = scratch.run(['init', '--yes'], { cwd: 'mine' });
    assert.equal(status, 2);
    assert.match(stderr, /every user may write; pass --project/);
    scratch.output(['init', '--yes', '--project', '.'], { cwd: 'mine' });
    assert.deepEqual(
      ['.', 'mine'].map((at) => scratch.exists(`${at}/toolgate.toml`)),
      [false, true],
    );
  });

  test("names a server's file in the project from there", (t) => {
    const scratch = new WiringScratch(t);
    const env = { MEMORY_FILE_PATH: '${workspaceFolder}/data/memory.jsonl' };
    scratch.declare('cursor', 'project', 'memory', entryOf(absentCommand, { env }));
    scratch.init();
    assert.equal(
      scratch.lines('toolgate.toml').at(-1),
      'write = { allow = ["./data/memory.jsonl"] }',
    );
  });

  test('fits the project, is in force and passes lint', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('package.json', json({ scripts: { test: 'x', lint: 'x', deploy: 'y' } }));
    for (const file of ['pnpm-lock.yaml', 'Cargo.toml', 'src/a.rs', '.env.test'])
      scratch.write(file, '');
    scratch.commitAll();
    scratch.init();

    const verdicts = [
      ['--exec', 'pnpm test', 'allow'],
      ['--exec', 'cargo publish', 'ask'],
      ['--exec', 'git log --output=toolgate.toml', 'deny'],
      ['--exec', 'git push origin main', 'ask'],
      ['--exec', 'git push --force', 'deny'],
      ['--exec', 'git push --force-with-lease=main', 'ask'],
      ['--exec', 'git push origin +main', 'deny'],
      ['--write', 'src/a.rs', 'allow'],
      ['--write', '.env', 'ask'],
      ['--delete', 'package.json', 'allow'],
      ['--delete', '.env.local', 'ask'],
      ['--read', '.env.local', 'deny'],
      ['--read', '.env.test', 'allow'],
    ];
    for (const [flag, what, verdict] of verdicts)
      assert.equal(scratch.verdict(flag, what), verdict, what);
    scratch.output(['lint', '--strict']);
    assert.ok(scratch.lines('toolgate.toml').length < 55);
  });

  test('never takes the place of one that git tracks', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('toolgate.toml', '');
    scratch.commitAll();
    scratch.remove('toolgate.toml');
    scratch.init('claude');
    assert.ok(!scratch.exists('toolgate.toml'));
  });
});

describe('in a clone that has a policy', () => {
  const policy = '# Ours.\nexec.allow = ["make deploy"]\n';

  function clone(t) {
    const scratch = new WiringScratch(t);
    scratch.write('toolgate.toml', policy);
    scratch.declare('claude', 'project', 'one', absent);
    scratch.commitAll();
    scratch.makeFolder('~/.claude');
    return scratch;
  }

  for (const [answer, verdict] of [
    ['no', 'ask'],
    ['yes', 'allow'],
  ]) {
    test(`it is shown, "${answer}" decides its trust, and only the agent is wired`, async (t) => {
      const scratch = clone(t);
      const terminal = new Terminal(scratch, ['init']);
      await terminal.untilShown(/make deploy[^]*Trust toolgate\.toml\?\s+\[no\/yes\]/);
      terminal.type(answer);
      await terminal.untilShown(/Make these changes\?\s+\[no\/yes\]/);
      terminal.type('yes');
      assert.equal(await terminal.exitStatus(), 0);
      assert.equal(scratch.verdict('--exec', 'make deploy'), verdict);
      assert.match(scratch.read('~/.claude/settings.json'), / hook claude /);
      assert.equal(scratch.git(['status', '--porcelain']), '');
    });
  }

  test('--dry-run gives no trust, --trust does, and --undo takes it back', (t) => {
    const scratch = clone(t);
    for (const [flag, verdict] of [
      ['--dry-run', 'ask'],
      ['--trust', 'allow'],
      ['--undo', 'ask'],
    ]) {
      scratch.init(flag);
      assert.equal(scratch.verdict('--exec', 'make deploy'), verdict, flag);
      assert.equal(scratch.read('toolgate.toml'), policy);
    }
  });

  test('a broken one stops init, with its line', (t) => {
    const scratch = clone(t);
    scratch.write('toolgate.toml', '\n[exec]\nalow = []\n');
    const before = scratch.snapshot();
    const { status, stderr } = scratch.run(['init', '--yes']);
    assert.equal(status, 2);
    assert.match(stderr, /toolgate\.toml:3/);
    assert.deepEqual(scratch.snapshot(), before);
  });
});

describe('files that git tracks', () => {
  function withTrackedServers(t) {
    const scratch = withEveryClient(t);
    for (const client of Object.keys(clients)) scratch.declare(client, 'project', 'team', absent);
    scratch.commitAll();
    return scratch;
  }

  test('stay as they are, and Claude Code gets an entry of its own instead', (t) => {
    const scratch = withTrackedServers(t);
    const shown = scratch.init();
    assert.equal(scratch.git(['status', '--porcelain']), '?? toolgate.toml\n');
    assert.match(
      shown,
      /cursor: "team" is left unwrapped: git tracks \.cursor\/mcp\.json; --shared/,
    );
    const { team } = scratch.readJson('~/.claude.json').projects[scratch.project].mcpServers;
    assert.deepEqual(
      [team.command, ...team.args.slice(-3)],
      [scratch.launcher, '--', ...absentCommand],
    );
    assert.match(scratch.output(['init']), /nothing to change/);
  });

  test("with --shared they name toolgate, and no path of this user's", (t) => {
    const scratch = withTrackedServers(t);
    assert.match(scratch.init('--shared'), /put it on your PATH/);
    for (const client of Object.keys(clients)) {
      const { command, args } = scratch.entry(client, 'project', 'team');
      assert.deepEqual([command, args.filter((word) => word === 'serve')], ['toolgate', ['serve']]);
    }
    assert.ok(!scratch.git(['diff']).includes(scratch.root));
    scratch.init('--undo');
    assert.equal(scratch.git(['status', '--porcelain']), '');
  });

  test('those of a dotfiles repository need --shared too', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('~/dotfiles/gemini/settings.json', clients.gemini.settings('one', absent));
    scratch.commitAll('~/dotfiles');
    fs.symlinkSync('dotfiles/gemini', scratch.path('~/.gemini'));
    const changed = () => scratch.git(['status', '--porcelain'], { cwd: '~/dotfiles' });

    const { status, stdout, stderr } = scratch.run(['init', '--yes']);
    assert.equal(status, 1);
    assert.match(stderr, /git tracks \S+settings\.json; .*--shared` in your home folder/);
    assert.match(stderr, /gemini is not wired/);
    assert.doesNotMatch(stdout, /Done/);
    assert.equal(changed(), '');
    const advice = /`toolgate init --shared gemini` in your home folder/;
    const { bypasses } = scratch.wiringOf('gemini');
    assert.equal(bypasses.filter((one) => advice.test(one)).length, 2);
    scratch.output(['init', '--yes', '--shared', 'gemini'], { cwd: '~/' });
    assert.equal(changed(), ' M gemini/settings.json\n');
    assert.equal(scratch.entry('gemini', 'user', 'one').command, scratch.launcher);
  });

  test('where git cannot tell, each is taken to be tracked; an empty .git tracks none', (t) => {
    const scratch = new WiringScratch(t);
    scratch.declare('cursor', 'project', 'one', absent);
    scratch.write('.git/HEAD', 'damaged');
    assert.match(scratch.init(), /"one" is left unwrapped: git tracks/);
    scratch.remove('.git/HEAD');
    assert.match(scratch.init(), /"one" is wrapped/);
  });

  test('a link that leads out of the project is not written through', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('~/other.json', clients.claude.settings('one', absent));
    fs.symlinkSync(scratch.path('~/other.json'), scratch.path('.mcp.json'));
    assert.match(scratch.init('claude'), /\.mcp\.json is a link that leads out of the project/);
    assert.deepEqual(scratch.entry('claude', 'project', 'one'), absent);
  });
});

describe('settings that cannot be changed', () => {
  const broken = [
    ['gemini', '{\n"env": {"KEY": "decoy-secret-value" "x"}}', /settings\.json:2/],
    ['gemini', '[]', /must be a JSON object/],
    ['gemini', '{"hooks": []}', /hooks is not a table/],
    ['gemini', '{"a": 1,\n"a": 2}', /settings\.json:2/],
    ['codex', 'model = "x"\nkey = decoy-secret-value\n', /config\.toml:2/],
    ['codex', Buffer.from('\ufeffmodel = "x"\n', 'utf16le'), /config\.toml:1/],
  ];
  for (const [client, text, reason] of broken) {
    test(`${JSON.stringify(String(text))} is named and left, and the rest is wired`, (t) => {
      const scratch = new WiringScratch(t);
      scratch.write(clients[client].user, text);
      scratch.declare('cursor', 'user', 'one', absent);
      const { status, stdout, stderr } = scratch.run(['init', '--yes']);
      assert.equal(status, 1);
      assert.match(stderr, reason);
      assert.ok(!`${stdout}${stderr}`.includes('decoy-secret'));
      assert.deepEqual(fs.readFileSync(scratch.path(clients[client].user)), Buffer.from(text));
      assert.equal(scratch.entry('cursor', 'user', 'one').command, scratch.launcher);
    });
  }

  test('a read-only file and a link to nothing stay as they are', (t) => {
    const scratch = new WiringScratch(t, unprivilegedUser.ids);
    scratch.write(clients.gemini.user, '{}', { mode: 0o444 });
    scratch.makeFolder('~/.codex');
    fs.symlinkSync('gone', scratch.path(clients.codex.user));
    const before = scratch.snapshot();
    const { status, stderr } = scratch.run(['init', '--yes'], { cwd: '~/' });
    assert.equal(status, 1);
    assert.match(
      stderr,
      /codex is not wired: .* leads to no file[^]*gemini is not wired: .* read-only/,
    );
    scratch.remove('~/.config'); // It has the policy on secrets.
    assert.deepEqual(scratch.snapshot(), before);
  });
});
