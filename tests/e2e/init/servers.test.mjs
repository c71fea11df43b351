// toolgate init wraps servers: what they keep, the rules that they get, and the trial.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { everythingCommand, filesystemCommand, FixtureServer } from '../support/servers.mjs';
import { Site } from '../support/sites.mjs';
import {
  absentCommand,
  clients,
  entryOf,
  json,
  userPolicy,
  WiringScratch,
} from '../support/wiring.mjs';

const secret = 'decoy-secret-value';

// The fixture server stops at its start unless it can write its markers.
function fixtureEntry(scratch, options, env = {}) {
  const { command } = new FixtureServer(scratch, options);
  return entryOf(command, { env: { MEMORY_FILE_PATH: scratch.path('markers'), ...env } });
}

describe('a wrapped server', needsSandbox, () => {
  for (const [index, client] of Object.keys(clients).entries()) {
    const scope = index % 2 === 0 ? 'user' : 'project';
    test(`of ${client}'s ${scope} file works under the starter policy`, async (t) => {
      const scratch = new WiringScratch(t);
      scratch.write('.env', secret);
      scratch.write('src/a.txt', 'old');
      scratch.declare(client, scope, 'files', entryOf(filesystemCommand));
      assert.match(scratch.init(client), new RegExp(`${client}: "files" is wrapped: 14 tools`));
      const [own, other] =
        scope === 'user' ? [userPolicy, 'toolgate.toml'] : ['toolgate.toml', userPolicy];
      assert.ok(scratch.lines(own).includes('[servers.files]'));
      assert.ok(!scratch.lines(other).includes('[servers.files]'));

      const agent = await scratch.connect(scratch.entry(client, scope, 'files'));
      assertSucceeded(await agent.call('write_file', { path: 'src/a.txt', content: 'new' }));
      assertFailed(
        await agent.call('read_text_file', { path: '.env' }),
        'mcp:files:read_text_file',
      );
      assert.deepEqual([scratch.read('src/a.txt'), agent.prompts], ['new', []]);
      assertFailed(await agent.call('write_file', { path: '.envrc', content: 'new' }));
      assert.deepEqual([scratch.exists('.envrc'), agent.prompts.length], [false, 1]);
    });
  }

  test('keeps its variables, and gets no other', async (t) => {
    const scratch = new WiringScratch(t);
    const env = { API_TOKEN: secret, MODE: 'plain' };
    scratch.env.UNRELATED = 'not-for-it';
    scratch.declare('claude', 'user', 'all', entryOf(everythingCommand, { env }));
    assert.match(scratch.init(), /"all" is wrapped: \d+ tools/);
    const entry = scratch.entry('claude', 'user', 'all');
    assert.deepEqual(entry.env, env);

    const agent = await scratch.connect(entry);
    agent.willAnswer('once');
    const seen = JSON.parse(assertSucceeded(await agent.call('get-env')));
    assert.deepEqual([seen.MODE, 'API_TOKEN' in seen, seen.UNRELATED], ['plain', true, undefined]);
  });

  for (const user of users) {
    test(
      `reaches the paths and hosts that its entry names, for ${user.name}`,
      { skip: user.skip },
      async (t) => {
        const scratch = new WiringScratch(t, user.ids);
        const site = await Site.start(scratch);
        scratch.write('~/conf/settings', 'named');
        scratch.write('~/conf/other', 'not named');
        const env = { SETTINGS: '${HOME}/conf/settings', API_URL: site.url('localhost') };
        const options = { settings: scratch.path('~/conf/settings') };
        const entry = fixtureEntry(scratch, options, env);
        // The tests' own folder may be closed to that user.
        scratch.write('~/server/index.mjs', scratch.read(entry.args[0]));
        entry.args[0] = scratch.path('~/server/index.mjs');
        scratch.declare('claude', 'user', 'one', entry);
        assert.match(scratch.init(), /"one" is wrapped: \d+ tools/);
        assert.match(scratch.read(userPolicy), /read = .*"~\/conf\/settings"/);
        scratch.edit(userPolicy, (text) => `tools.allow = ["mcp:one"]\n${text}`);

        const agent = await scratch.connect(scratch.entry('claude', 'user', 'one'));
        assert.equal(assertSucceeded(await agent.call('peek', { at: options.settings })), 'named');
        assertFailed(await agent.call('peek', { at: scratch.path('~/conf/other') }));
        const script = 'http.get(process.env.API_URL, (reply) => reply.pipe(process.stdout))';
        const line = `${process.execPath} -e '${script}'`;
        assert.match(assertSucceeded(await agent.call('shell', { line })), /hello/);
      },
    );
  }
});

describe('rules', () => {
  const slow = entryOf(absentCommand, { startup_timeout_sec: 120, tool_timeout_sec: 1800 });

  test("timeouts stay in the entry, and the gate's own grow to match", (t) => {
    const scratch = new WiringScratch(t);
    scratch.declare('codex', 'user', 'slow', slow);
    scratch.declare(
      'gemini',
      'user',
      'quick',
      entryOf(absentCommand, { timeout: 5000, cwd: '/usr' }),
    );
    scratch.init();
    const codex = scratch.entry('codex', 'user', 'slow');
    const gemini = scratch.entry('gemini', 'user', 'quick');
    assert.deepEqual([codex.startup_timeout_sec, codex.tool_timeout_sec], [120, 1800]);
    assert.deepEqual([gemini.timeout, gemini.cwd], [5000, '/usr']);
    assert.equal(
      scratch.read(userPolicy),
      '[servers.slow]\nstart_timeout = "120s"\ncall_timeout = "1800s"\n',
    );
  });

  test("beside a project's own policy, they go into the entry", (t) => {
    const scratch = new WiringScratch(t);
    scratch.trustPolicy('# Ours.\n');
    scratch.declare('codex', 'project', 'slow', {
      ...slow,
      env: { URL: 'https://api.example.test/v1' },
    });
    scratch.init('--trust', 'codex');
    assert.match(
      scratch.entry('codex', 'project', 'slow').args.join(' '),
      /--net api\.example\.test --start-timeout 120s --call-timeout 1800s /,
    );
    assert.deepEqual(
      [scratch.read('toolgate.toml'), scratch.exists(userPolicy)],
      ['# Ours.\n', false],
    );
  });

  test("serve holds a call to the entry's --call-timeout", async (t) => {
    const scratch = new WiringScratch(t);
    scratch.writeUserPolicy('tools.default = "allow"');
    const args = ['serve', ...new FixtureServer(scratch).wrapped('one', '--call-timeout', '1s')];
    const agent = await scratch.connect({ command: scratch.binary, args });
    assertFailed(await agent.call('hang'), '1 ?s');
  });

  test('two servers of one name do not share theirs', (t) => {
    const scratch = new WiringScratch(t);
    const at = (host) => entryOf(['absent', `https://${host}.example.test`]);
    scratch.declare('claude', 'user', 'api', at('a'));
    scratch.declare('cursor', 'user', 'api', at('b'));
    scratch.init();
    assert.ok(!scratch.exists(userPolicy));
    assert.match(
      scratch.entry('claude', 'user', 'api').args.join(' '),
      /--net a\.example\.test --/,
    );
    assert.match(
      scratch.entry('cursor', 'user', 'api').args.join(' '),
      /--net b\.example\.test --/,
    );
  });

  test("the user's policy keeps its text, and its default", (t) => {
    const scratch = new WiringScratch(t);
    const own = '# Mine.\n[tools]\ndefault = "ask"  # always\n';
    scratch.write(userPolicy, own);
    const servers = {
      files: entryOf(['absent/mcp-server-filesystem']),
      hub: entryOf(['absent/github-mcp-server']),
      boxed: entryOf(['absent/docker', 'run', 'image']),
    };
    scratch.write(clients.cursor.user, json({ mcpServers: servers }));
    assert.match(scratch.init(), /"boxed" starts a container.*not confined/);
    assert.equal(
      scratch.read(userPolicy),
      `${own}\n[servers.hub]\nnet = { allow = ["api.github.com"] }\n` +
        '\n[servers.boxed]\nsandbox = false\n',
    );
  });

  test('a server of that name that is not wrapped is still held to the path rules', async (t) => {
    const scratch = new WiringScratch(t);
    scratch.makeFolder('src');
    scratch.declare('cursor', 'user', 'files', entryOf(['absent/mcp-server-filesystem']));
    scratch.init();
    const hook = new HookCaller(scratch, 'claude');
    const write = async (path) =>
      (await hook.call('mcp__files__write_file', { path, content: '' })).says;
    assert.equal(await write(scratch.path('src/a')), 'allow');
    assert.notEqual(await write(scratch.path('~/a')), 'allow');
  });
});

describe('secrets', () => {
  for (const scope of ['user', 'project']) {
    test(`those of a ${scope} file are not shown, and are copied nowhere`, (t) => {
      const scratch = new WiringScratch(t);
      scratch.env.INHERITED = `https://${secret}-4.example.test`;
      const line = 'echo "$PLAIN $API_KEY" >&2; exit 1';
      const words = [
        'sh',
        '-c',
        line,
        '--token',
        `${secret}-1`,
        `postgres://me:${secret}-2@db.example.test/a`,
      ];
      const env = {
        API_KEY: `${secret}-3`,
        PLAIN: `${secret}-5`,
        URL: scope === 'project' ? '${INHERITED}' : '',
      };
      scratch.declare('claude', scope, 'one', entryOf(words, { env }));
      const { status, stdout, stderr } = scratch.run(['init', '--yes', '--trust', 'claude']);
      assert.equal(status, 0);
      assert.match(stdout, /db\.example\.test:5432/);
      for (const shown of [stdout, stderr, scratch.output(['init', '--undo', '--dry-run'])])
        assert.ok(!shown.includes(secret), shown);
      const holders = Object.entries(scratch.snapshot()).filter(([, [, text]]) =>
        text.includes(secret),
      );
      assert.deepEqual(
        holders.map(([file]) => file),
        [scratch.path(clients.claude[scope])],
      );
    });
  }
});

describe('the trial', needsSandbox, () => {
  test('a server that lacks a rule is left, with the reason, until it has one', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write('~/conf/settings', '');
    const entry = fixtureEntry(scratch, {
      settings: scratch.path('~/conf/settings'),
      only: ['mark', 'peek'],
    });
    scratch.declare('gemini', 'user', 'one', entry);

    const reason =
      /"one" is left unwrapped: .*lists 0 of its 2 tools \(lost: mark, peek\)[^]*conf\/settings/;
    assert.match(scratch.init(), reason);
    assert.deepEqual(scratch.entry('gemini', 'user', 'one'), entry);
    const before = scratch.snapshot();
    assert.doesNotMatch(scratch.init(), /Done/);
    assert.deepEqual(scratch.snapshot(), before);

    scratch.edit(userPolicy, (text) => `${text}read.allow = ["~/conf"]\n`);
    assert.match(scratch.init(), /"one" is wrapped: 2 tools/);
  });

  test('one that starts, but lists fewer tools, is left', (t) => {
    const scratch = new WiringScratch(t);
    const { command } = new FixtureServer(scratch, { only: ['mark', 'peek'] });
    const fewer = new FixtureServer(scratch, { only: ['mark'] }).command[2];
    scratch.env.INHERITED = 'set';
    scratch.write('server.mjs', scratch.read(command[1]));
    const line =
      'if [ "$INHERITED" ]; then exec "$0" server.mjs "$1"; else exec "$0" server.mjs "$2"; fi';
    const env = { MEMORY_FILE_PATH: scratch.path('markers'), NODE: command[0] };
    scratch.declare(
      'cursor',
      'user',
      'one',
      entryOf(['sh', '-c', line, command[0], command[2], fewer], { env }),
    );
    assert.match(scratch.init(), /left unwrapped: .*lists 1 of its 2 tools \(lost: peek\)/);
    assert.equal(scratch.entry('cursor', 'user', 'one').command, 'sh');
  });

  test('one with no tools is wrapped only if it starts', (t) => {
    const scratch = new WiringScratch(t);
    const fit = fixtureEntry(scratch, { only: [] });
        const unfit = fixtureEntry(scratch, { only: [], folder: scratch.path('../outside') });
    scratch.write('../outside/notes.txt', '');
    scratch.write(clients.cursor.user, json({ mcpServers: { fit, unfit } }));
    assert.match(
      scratch.init(),
      /"fit" is wrapped: 0 tools\n.*"unfit" is left unwrapped: it does not start/,
    );
  });

  test('a tool that the policy denies is no loss', (t) => {
    const scratch = new WiringScratch(t);
    scratch.write(userPolicy, 'tools.deny = ["mcp:one:peek"]\n');
    scratch.declare('cursor', 'user', 'one', fixtureEntry(scratch, { only: ['mark', 'peek'] }));
    assert.match(scratch.init(), /"one" is wrapped: 1 tool\n/);
  });
});

test('.mcp.json is wrapped once for both of its readers, and for VS Code alone', (t) => {
  for (const names of [['claude', 'vscode'], ['vscode']]) {
    const scratch = new WiringScratch(t);
    scratch.declare('claude', 'project', 'one', entryOf(absentCommand));
    scratch.init(...names);
    const line = scratch.entry('claude', 'project', 'one').args.join(' ');
    assert.match(line, /^serve --name one (--agent claude )?-- absent-server --flag$/);
  }
});

test('tools lists the servers that init wrapped, and starts none', needsSandbox, (t) => {
  const scratch = new WiringScratch(t);
  scratch.declare('claude', 'project', 'files', entryOf(filesystemCommand));
  scratch.declare('gemini', 'user', 'absent', entryOf(absentCommand));
  scratch.init('claude', 'gemini');
  scratch.edit('.mcp.json', (text) => text.replace(process.execPath, '/no/such/node'));
  const { status, stdout, stderr } = scratch.run(['tools', '--json']);
  assert.equal(status, 0, stderr);
  const { verdict, effects } = JSON.parse(stdout).tools.find(
    (tool) => tool.identity === 'mcp:files:write_file',
  );
  assert.deepEqual({ verdict, effects }, { verdict: 'allow', effects: ['write'] });
  assert.match(stderr, /gemini has "absent" behind the gate, but it has listed no tools/);
});
