// toolgate init keeps all else in a file, and --undo takes back just what it did.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import {
  absentCommand,
  clients,
  entryOf,
  json,
  userPolicy,
  WiringScratch,
} from '../support/wiring.mjs';

const absent = entryOf(absentCommand, { env: { URL: 'https://api.example.test' } });

// Settings as people write them. Each has the server "one", and a value "dark" to edit.
const written = {
  'commented JSON': [
    'gemini',
    `// About the file.
{
\t"theme": "dark", // About the theme, with a { and a ".
\t"mcpServers": {
\t\t/* About the server. */
\t\t"one": {
\t\t\t"command": "absent-server", // About the command.
\t\t\t"args": [
\t\t\t\t// About the flag.
\t\t\t\t"--flag",
\t\t\t],
\t\t},
\t},
\t"big": 12345678901234567890.0, "text": "\\u00e9 é // no comment" // About the end.
}
`,
  ],
  'JSON on one line': [
    'gemini',
    '{"theme":"dark","hooks":{},"mcpServers":{"one":{"command":"absent-server","trust":false}}}\n',
  ],
  'JSON with empty lists': [
    'gemini',
    json({
      theme: 'dark',
      hooks: { BeforeTool: [] },
      mcpServers: { one: entryOf(['absent-server']) },
    }),
  ],
  "opencode's JSON": [
    'opencode',
    `{
    // About the theme.
    "theme": "dark",
    "permission": "ask",
    "mcp": { "one": { "type": "local", "command": [ "absent-server", "--", "x" ] } }
}
`,
  ],
  'commented TOML': [
    'codex',
    `#:schema ./schema.json
theme = "dark"  # About the theme.
web_search = "live"

# About the server.
[mcp_servers.one]
command = 'absent-server'  # About the command.
args = [
  # About the flag.
  "--flag",
]

[mcp_servers.one.env]
TEXT = """
[mcp_servers.no]
"""

[features]
shell_tool = true # About the end.
`,
  ],
  'inline and dotted TOML': [
    'codex',
    `theme = "dark"
features.goals = true
mcp_servers = { one = { command = "absent-server", args = [] } }
`,
  ],
};

const savings = {
  clean: (text) => text,
  'BOM and CRLF': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'no last newline': (text) => text.trimEnd(),
};

// Whether deleting characters from `whole` can give `part`.
function isWithin(part, whole) {
  let at = 0;
  return [...part].every((letter) => (at = whole.indexOf(letter, at) + 1) > 0);
}

for (const [kind, [client, clean]] of Object.entries(written)) {
  describe(kind, () => {
    const file = clients[client].user;
    for (const [saving, save] of Object.entries(savings)) {
      test(`${saving}: is kept by init, and given back by undo around an edit`, (t) => {
        const scratch = new WiringScratch(t);
        const text = save(clean);
        scratch.write(file, text);
        const before = scratch.snapshot();

        assert.match(scratch.init('--host'), /"one" is wrapped/);
        const wired = scratch.read(file);
        assert.match(scratch.output(['init', '--host']), /nothing to change/);
        assert.ok(
          isWithin(text.replace(/["']?(absent-server|live|true|false)["']?/g, ''), wired),
          wired,
        );
        for (const [comment] of text.matchAll(/About [^\r\n]*/g))
          assert.ok(wired.includes(comment));
        assert.equal(wired.lastIndexOf('\ufeff'), text.lastIndexOf('\ufeff'));
        assert.doesNotMatch(wired, text.includes('\r') ? /[^\r]\n/ : /\r/);
        scratch.init('--undo');
        assert.deepEqual(scratch.snapshot(), before);

        scratch.init('--host');
        scratch.edit(file, (now) => now.replace('dark', 'light'));
        scratch.init('--undo');
        assert.equal(scratch.read(file), text.replace('dark', 'light'));
      });
    }
  });
}

describe('undo', () => {
  function withEveryFile(t) {
    const scratch = new WiringScratch(t);
    for (const client of Object.keys(clients)) {
      scratch.declare(client, 'user', 'one', absent);
      scratch.declare(client, 'project', 'two', absent);
    }
    return scratch;
  }

  test('leaves every file and folder as it was, after several runs', (t) => {
    const scratch = withEveryFile(t);
    const before = scratch.snapshot();
    for (const args of [['codex'], [], ['--host']]) scratch.init(...args);
    assert.equal(scratch.verdict('--exec', 'git diff'), 'allow');
    scratch.init('--undo');
    assert.deepEqual(scratch.snapshot(), before);
    assert.equal(scratch.verdict('--exec', 'git diff'), 'ask');
    assert.match(scratch.output(['init', '--undo']), /nothing to take back/);
  });

  test('asks first', (t) => {
    const scratch = withEveryFile(t);
    scratch.init();
    const wired = scratch.snapshot();
    assert.match(scratch.output(['init', '--undo', '--dry-run']), /put it back as it was/);
    assert.equal(scratch.run(['init', '--undo']).status, 2);
    assert.deepEqual(scratch.snapshot(), wired);
  });

  test('links stay links and modes stay, and a new file of settings is private', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('~/dotfiles/gemini.json', clients.gemini.settings('one', absent), {
      mode: 0o640,
    });
    scratch.write('~/dotfiles/codex/config.toml', '', { mode: 0o600 });
    scratch.makeFolder('~/.gemini');
    fs.symlinkSync('../dotfiles/gemini.json', scratch.path(clients.gemini.user));
    fs.symlinkSync('dotfiles/codex', scratch.path('~/.codex'));
    const before = scratch.snapshot();

    scratch.init('gemini', 'codex', 'claude');
    const modeOf = (file) => fs.lstatSync(scratch.path(file)).mode & 0o777;
    const files = [
      '~/dotfiles/gemini.json',
      '~/dotfiles/codex/config.toml',
      '~/.claude/settings.json',
    ];
    for (const file of files) assert.match(scratch.read(file), / hook /);
    assert.deepEqual(files.map(modeOf), [0o640, 0o600, 0o600]);
    assert.equal(fs.readlinkSync(scratch.path(clients.gemini.user)), '../dotfiles/gemini.json');
    scratch.init('--undo');
    assert.deepEqual(scratch.snapshot(), before);
  });

  test('keeps what the user added, in a file that the agent has written anew', (t) => {
    const scratch = new WiringScratch(t);
    scratch.declare('claude', 'user', 'one', absent);
    scratch.init('--host');
    const own = { matcher: 'Bash', hooks: [{ type: 'command', command: 'mine' }] };
    const rewrite = (file, change) => {
      const settings = scratch.readJson(file);
      change(settings);
      scratch.write(file, JSON.stringify(settings));
    };
    rewrite('~/.claude.json', ({ mcpServers }) => {
      mcpServers.one.args.push('--more');
      mcpServers.added = absent;
    });
    rewrite('~/.claude/settings.json', ({ hooks, permissions }) => {
      hooks.PreToolUse.push(own);
      permissions.deny.push('Agent');
    });
    scratch.edit(userPolicy, (text) => `${text}\n[exec]\ndeny = ["rm"]\n`);

    scratch.init('--undo');
    assert.deepEqual(scratch.readJson('~/.claude.json'), {
      mcpServers: { one: { ...absent, args: ['--flag', '--more'] }, added: absent },
    });
    assert.deepEqual(scratch.readJson('~/.claude/settings.json'), {
      hooks: { PreToolUse: [own] },
      permissions: { deny: ['Agent'] },
    });
    assert.equal(scratch.read(userPolicy).trim(), '[exec]\ndeny = ["rm"]');
  });

  test('keeps an edit that came between two runs', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write(clients.codex.user, 'theme = "dark"\n');
    scratch.init();
    scratch.edit(clients.codex.user, (text) => text.replace('dark', 'light'));
    scratch.init('--host');
    scratch.init('--undo');
    assert.equal(scratch.read(clients.codex.user), 'theme = "light"\n');
  });

  test('keeps a starter that was edited, with the trust that the user gave it', (t) => {
    const scratch = new WiringScratch(t);
    scratch.init();
    scratch.trustPolicy(scratch.read('toolgate.toml').replace('"git push", ', ''));
    const { status, stderr } = scratch.run(['init', '--undo', '--yes']);
    assert.equal(status, 0);
    assert.match(stderr, /toolgate\.toml: this was edited since/);
    assert.equal(scratch.verdict('--exec', 'git push'), 'allow');
  });

  test('brings back no server and no file that the user removed', (t) => {
    const scratch = withEveryFile(t);
    scratch.init();
    scratch.remove(clients.codex.user);
    scratch.write(clients.cursor.user, json({ mcpServers: {} }));
    scratch.init('--undo');
    assert.ok(!scratch.exists(clients.codex.user));
    assert.deepEqual(scratch.readJson(clients.cursor.user), { mcpServers: {} });
  });

  test('names the files of a project that has moved, which stay wired', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('~/first/.mcp.json', clients.claude.settings('one', absent));
    scratch.output(['init', '--yes', 'claude'], { cwd: '~/first' });
    fs.renameSync(scratch.path('~/first'), scratch.path('~/second'));
    const shown = scratch.output(['init', '--undo', '--yes'], { cwd: '~/second' });
    assert.match(shown, /Not found.*stay wired.*\n.*first\/\.mcp\.json/);
    assert.match(shown, /Done, but for the files that were not found/);
  });

  test('of one agent leaves the others, and the policy', (t) => {
    const scratch = withEveryFile(t);
    const text = scratch.read(clients.codex.user);
    scratch.init();
    scratch.init('--undo', 'codex');
    assert.equal(scratch.read(clients.codex.user), text);
    assert.equal(scratch.entry('gemini', 'user', 'one').command, scratch.launcher);
    assert.ok(scratch.exists('toolgate.toml'));
  });

  test('leaves what is user-wide until the last project is undone', (t) => {
    const scratch = withEveryFile(t);
    scratch.makeFolder('~/second');
    const before = scratch.snapshot();
    scratch.init();
    scratch.output(['init', '--yes'], { cwd: '~/second' });
    assert.match(scratch.init('--undo'), /stay wired for these projects.*--all:\n.*second/);
    assert.deepEqual(scratch.entry('claude', 'project', 'two'), absent);
    assert.equal(scratch.entry('claude', 'user', 'one').command, scratch.launcher);
    scratch.output(['init', '--undo', '--yes'], { cwd: '~/second' });
    assert.deepEqual(scratch.snapshot(), before);
  });

  test('with --all, takes back every project at once', (t) => {
    const scratch = withEveryFile(t);
    scratch.makeFolder('~/second');
    const before = scratch.snapshot();
    scratch.init();
    scratch.output(['init', '--yes'], { cwd: '~/second' });
    scratch.output(['init', '--undo', '--all', '--yes'], { cwd: '..' });
    assert.deepEqual(scratch.snapshot(), before);
  });

  test('says what becomes of each file', (t) => {
    const scratch = withEveryFile(t);
    scratch.init();
    const shown = scratch.init('--undo', '--dry-run');
    assert.match(shown, /^toolgate\.toml\n {2}remove it/m);
    assert.match(shown, /^~\/\.claude\.json\n {2}put it back as it was/m);

    scratch.write('~/.claude.json', `${scratch.read('~/.claude.json')}\n`);
    assert.match(scratch.init('--undo', '--dry-run'), /claude\.json\n {2}undo: .*\n {2}keep all/);
  });

  test('leaves a broken file and the policy, and finishes once that is mended', (t) => {
    const scratch = withEveryFile(t);
    const before = scratch.snapshot();
    scratch.init();
    scratch.edit(clients.gemini.user, (text) => `${text}}`);
    const { status, stderr } = scratch.run(['init', '--undo', '--yes']);
    assert.equal(status, 1);
    assert.match(stderr, /settings\.json:\d+/);
    assert.ok(scratch.exists('toolgate.toml'));
    scratch.edit(clients.gemini.user, (text) => text.slice(0, -1));
    scratch.init('--undo');
    assert.deepEqual(scratch.snapshot(), before);
  });

  test('refuses a damaged record, and changes nothing', (t) => {
    const scratch = withEveryFile(t);
    scratch.init();
    const wired = scratch.snapshot();
    scratch.edit(`${scratch.state}/init.json`, (text) => text.slice(0, 100));
    const { status, stderr } = scratch.run(['init', '--undo', '--yes']);
    assert.equal(status, 2);
    assert.match(stderr, /init\.json is damaged/);
    assert.deepEqual(scratch.snapshot(), wired);
  });
});
