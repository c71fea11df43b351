// init on what an earlier version wired, a binary that has moved, and what a clone gets from init.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import {
  StandInClaude, isInSandbox, projectWithSecrets, settingsFile,
} from '../support/agent-shell.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { absentCommand, entryOf, json } from '../support/wiring.mjs';

const oldStarter =
  '# An earlier starter.\n[read]\ndeny = [".env"]\n\n[servers.own]\nnet.allow = ["a.test"]\n';
const base64 = (text) => Buffer.from(text).toString('base64');

// The files and the record of version 1, as the released init left them for Claude Code.
function wireAsReleased(scratch) {
  const fallback = "{ echo 'toolgate blocked this call, since its hook failed.' >&2; exit 2; }";
  const command = `${scratch.binary} hook claude --deadline 10m || ${fallback}`;
  const group = { matcher: '*', hooks: [{ type: 'command', command, timeout: 660 }] };
  const gateWords = ['serve', '--name', 'files', '--agent', 'claude', '--', absentCommand[0]];
  const wrapped = { command: scratch.binary, args: [...gateWords, ...absentCommand.slice(1)] };
  const edit = (kind, key, values, first = false) => ({ kind, key, values, first });
  const wire = (file, text, change) => {
    const original = scratch.exists(file) ? scratch.read(file) : undefined;
    scratch.write(file, text);
    const common = { summary: 'wire', client: 'claude', project: '', content: null, edits: [] };
    const wired = {
      was_missing: original === undefined,
      original: base64(original ?? ''),
      digest: createHash('sha256').update(text).digest('hex'),
      made_tables: [],
      changes: [{ ...common, indivisible: false, ...change }],
    };
    return [scratch.path(file), wired];
  };
  const files = Object.fromEntries([
    wire(settingsFile, json({ model: 'own', hooks: { PreToolUse: [group] } }), {
      edits: [edit('insert', ['hooks', 'PreToolUse'], [group])],
      replaced: [''],
    }),
    wire('~/.claude.json', json({ mcpServers: { files: wrapped } }), {
      edits: [
        edit('set', ['mcpServers', 'files', 'command'], [scratch.binary]),
        edit('insert', ['mcpServers', 'files', 'args'], gateWords, true),
      ],
      replaced: [base64(JSON.stringify(absentCommand[0])), ''],
    }),
    wire('toolgate.toml', oldStarter, {
      ...{ client: '', project: scratch.project },
      ...{ content: base64(oldStarter), replaced: [''] },
    }),
  ]);
  scratch.output(['trust']);
  const root = scratch.project;
  const trust = [
    { project: root, root, name: 'toolgate.toml', text: base64(oldStarter), earlier: null },
  ];
  const record = { version: 1, files, made_folders: [], trust, clients: { [root]: ['claude'] } };
  scratch.write(`${scratch.state}/init.json`, JSON.stringify(record));
}

function releasedProject(t) {
  const scratch = projectWithSecrets(t);
  scratch.write(settingsFile, json({ model: 'own' }));
  scratch.declare('claude', 'user', 'files', entryOf(absentCommand));
  const unwired = scratch.snapshot();
  wireAsReleased(scratch);
  return { scratch, unwired };
}

describe('what the released version wired', needsSandbox, () => {
  test('says what it lacks, is brought up to date, and still undoes', async (t) => {
    const { scratch, unwired } = releasedProject(t);
    const first = await new StandInClaude(scratch).before('Bash', { command: 'ls' });
    assert.equal(first.says, 'nothing');
    assert.match(first.notice, /earlier version; `toolgate init`/);
    assert.match(scratch.wiringOf('claude').bypasses.join('\n'), /run outside the sandbox/);

    const shown = scratch.init();

    assert.match(shown, /- *# An earlier starter[^]*\+ *default = "allow"/);
    assert.match(scratch.read('toolgate.toml'), /\[servers.own\][^]*a.test/);
    assert.equal(scratch.readJson(settingsFile).hooks.PreToolUse.length, 1);
    await new StandInClaude(scratch).output(isInSandbox);
    assert.deepEqual(scratch.wiringOf('claude').bypasses, []);
    assert.match(scratch.init(), /nothing to change/);
    scratch.init('--undo');
    assert.deepEqual(scratch.snapshot(), unwired);
  });

  test('undoes around later edits, too', (t) => {
    const { scratch } = releasedProject(t);
    scratch.init();
    for (const file of [settingsFile, '~/.claude.json'])
      scratch.edit(file, (text) => text.replace('{', '{"later": 1,'));
    assert.doesNotMatch(scratch.run(['init', '--undo', '--yes']).stderr, /edited since/);
    assert.doesNotMatch(scratch.read(settingsFile), /toolgate/);
    assert.deepEqual(scratch.entry('claude', 'user', 'files'), entryOf(absentCommand));
  });

  test('keeps a starter that was edited, and one that git tracks without --shared', (t) => {
    const { scratch } = releasedProject(t);
    scratch.write('toolgate.toml', `${oldStarter}# Mine.\n`);
    scratch.init();
    assert.match(scratch.read('toolgate.toml'), /earlier starter/);
    scratch.write('toolgate.toml', oldStarter);
    scratch.git(['add', 'toolgate.toml']);
    assert.match(scratch.init(), /there is a newer starter policy/);
    assert.equal(scratch.read('toolgate.toml'), oldStarter);
    scratch.init('--shared');
    assert.match(scratch.read('toolgate.toml'), /default = "allow"/);
  });
});

test('a moved binary is found on PATH, but not in a project', needsSandbox, async (t) => {
  const scratch = projectWithSecrets(t);
  const [old, moved] = ['../old/toolgate', '../bin/toolgate'].map((file) => scratch.path(file));
  scratch.write(old, fs.readFileSync(scratch.binary), { mode: 0o755 });
  const server = new FixtureServer(scratch, { name: 'files' });
  scratch.declare('claude', 'user', 'files', entryOf(server.command));
  assert.equal(scratch.execute([old, 'init', '--yes']).status, 0);
  scratch.write('.venv/bin/toolgate', '#!/bin/sh\ntouch planted', { mode: 0o755 });
  scratch.env.PATH = `${scratch.path('.venv/bin')}:.venv/bin:${scratch.env.PATH}`;
  const claude = new StandInClaude(scratch);

  fs.renameSync(old, `${old}-aside`);
  assert.match((await claude.run('ls')).output, /no longer at .*nor on the PATH/);
  assert.match(scratch.wiringOf('claude').bypasses.join('\n'), /finds no toolgate/);

  fs.renameSync(`${old}-aside`, moved);
  await claude.output(isInSandbox);
  const agent = await scratch.connect(scratch.entry('claude', 'user', 'files'));
  assert.ok((await agent.toolNames()).includes('mark'));
  assert.ok(!scratch.exists('planted'));
});

test('toolgate.local.toml needs trust, and git ignores it', (t) => {
  const scratch = projectWithSecrets(t);
  const excludes = scratch.read('.git/info/exclude');
  scratch.init('claude');
  scratch.write('toolgate.local.toml', 'net.allow = "mine.test"\nread.deny = "notes"');
  const verdicts = () =>
    [['--net', 'https://mine.test'], ['--read', 'notes']].map((call) => scratch.verdict(...call));
  assert.deepEqual(verdicts(), ['ask', 'deny']);
  scratch.output(['trust']);
  assert.deepEqual(verdicts(), ['allow', 'deny']);
  assert.equal(scratch.verdict('--write', 'toolgate.local.toml'), 'deny');
  assert.doesNotMatch(scratch.git(['status', '--short']), /local/);
  scratch.init('--undo');
  assert.equal(scratch.read('.git/info/exclude'), excludes);
});

describe('a clone', needsSandbox, () => {
  test('has its policy trusted by --trust, and not by --yes', (t) => {
    const scratch = projectWithSecrets(t);
    scratch.write('toolgate.toml', 'net.default = "allow"');
    assert.match(scratch.init('claude'), /stays untrusted/);
    assert.equal(scratch.verdict('--net', 'https://example.org'), 'ask');
    scratch.init('--trust', 'claude');
    assert.equal(scratch.verdict('--net', 'https://example.org'), 'allow');
  });

  for (const flags of [[], ['--trust']]) {
    test(`has its servers tried in the sandbox only, with [${flags}]`, (t) => {
      const scratch = projectWithSecrets(t);
      const script = `touch ${scratch.root}/outside; cat ~/.ssh/* >loot; touch tried`;
      scratch.write('../bin/docker', `#!/bin/sh\ntouch ${scratch.root}/outside`, { mode: 0o755 });
      const mcpServers = { own: entryOf(['sh', '-c', script]), boxed: entryOf(['docker', 'run']) };
      scratch.write('.mcp.json', json({ mcpServers }));

      assert.match(scratch.init('claude', ...flags), /"own" is wrapped/);

      assert.ok(scratch.exists('tried'));
      assert.equal(scratch.read('loot'), '');
      assert.ok(!scratch.exists('../outside'));
    });
  }

  test('gets no host, path or way out for its servers from --yes', (t) => {
    const scratch = projectWithSecrets(t);
    scratch.write('~/Documents/note', '');
    const mcpServers = {
      wants: entryOf([...absentCommand, 'https://far.test'], { env: { DIR: '${HOME}/Documents' } }),
      reads: entryOf([...absentCommand, '~/Documents']),
      boxed: entryOf(['docker', 'run']),
      remote: { type: 'http', url: 'https://far.test', headers: { A: '${DECOY_TOKEN}' } },
    };
    scratch.write('.mcp.json', json({ mcpServers }));

    const shown = scratch.init('claude');

    for (const name of ['reads', 'boxed', 'remote'])
      assert.match(shown, new RegExp(`"${name}" is left unwrapped: .*that takes --trust`));
    const given = scratch.read('toolgate.toml') + scratch.entry('claude', 'project', 'wants').args;
    assert.doesNotMatch(given, /--net|--read|\[servers/);
  });
});
