// Runs the docs' shell blocks and walk-throughs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { blocksOf, commandLinesOf, pageNamed } from '../support/docs.mjs';
import { Listener } from '../support/listener.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { repository, Scratch } from '../support/scratch.mjs';
import { filesystemCommand } from '../support/servers.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

const isToolgate = (line) => /^(\w+=(\$\(.*?\)|\S+) )*toolgate( |$)/.test(line);

// The programs that the docs name are stand-ins here, which only say that they ran.
const standIns = ['claude', 'codex', 'gemini', 'make', 'npm'];

function project(t) {
  const scratch = new Scratch(t);
  for (const name of standIns) {
    scratch.write(`../bin/${name}`, '#!/bin/sh\necho "the stand-in ran" >&2\n', { mode: 0o755 });
  }
  fs.symlinkSync(scratch.binary, scratch.path('../bin/toolgate'));
  scratch.env.PATH = [scratch.path('../bin'), '/usr/bin', '/bin'].join(':');
  scratch.env.ANTHROPIC_API_KEY = 'decoy';
  scratch.git(['init', '--quiet']);
  scratch.write('.claude/settings.json', '{"permissions": {"deny": ["Bash(git push:*)"]}}');
  const forCi = blocksOf('toml').find(({ body }) => body.startsWith('# ci.toml'));
  scratch.write('../ci.toml', forCi.body);
  scratch.makeFolder('.codex/rules');
  scratch.trustPolicy('tools.allow = "plugin"', 'plugins.sample.greet.command = ["echo", "hello"]');
  return scratch;
}

const samples = {
  AGENT: 'claude',
  'CMD…': 'make',
  DURATION: '10s',
  HOST: 'docs.example.test',
  IDENTITY: 'plugin:sample:greet',
  JSON: "'{}'",
  LINE: "'npm test'",
  N: 'sample',
  PATH: 'notes.txt',
};

// A synopsis stands for each of its alternatives, without and with all that is optional.
async function spelledOut(scratch, line) {
  const values = { ...samples };
  if (line.startsWith('toolgate serve')) values['CMD…'] = filesystemCommand.join(' ');
  if (line.endsWith(' URL')) values.URL = (await Listener.start(scratch, ['--no-auth'])).url;
  const start = /^toolgate \w+ /.exec(line)?.[0];
  const forms = line
    .split(/ \| (?=--)/)
    .map((part, index) => (index ? start + part : part))
    .flatMap((one) => [one.replace(/ \[.*?\]/g, ''), one.replace(/ \[(.*?)\]/g, ' $1')]);
  return [...new Set(forms)].map((form) => form.replace(/\S+/g, (word) => values[word] ?? word));
}

function onPipes(scratch, line, { input, statuses = [0] } = {}) {
  const { status, stdout, stderr } = scratch.execute(['bash', '-c', line], { input });
  assert.ok(statuses.includes(status), `${line}: exit ${status}: ${stdout}${stderr}`);
  return stdout + stderr;
}

async function saidYes(scratch, line) {
  const terminal = new Terminal(scratch, ['-c', line], 'bash');
  if ((await terminal.untilShown(/\[(no\/yes|exit)/))[1] !== 'exit') terminal.type('yes');
  assert.equal(await terminal.exitStatus(), 0, terminal.screen());
  return terminal.screen();
}

const untilShown = (scratch, line, pattern) =>
  new Terminal(scratch, ['-c', line], 'bash').untilShown(pattern);

async function run(scratch, line) {
  const command = /toolgate (\S+)/.exec(line)?.[1];
  if (command === 'approve') {
    await untilShown(scratch, line, /No prompt waits/);
  } else if (line.includes(' --listen ')) {
    await untilShown(scratch, line.replace(/(127\.0\.0\.1):\d+/, '$1:0'), /listening on/);
  } else if (command === 'check') {
    assert.match(onPipes(scratch, line, { statuses: [0, 1, 3] }), /^(allow|deny|ask)\b/);
  } else if (command === 'hook') {
    const call = { hook_event_name: 'PreToolUse', session_id: 's', cwd: scratch.project };
    const input = JSON.stringify({ ...call, tool_name: 'Read', tool_input: { file_path: 'a' } });
    onPipes(scratch, line, { input });
  } else if (line === 'toolgate undo') {
    onPipes(scratch, 'toolgate run -- touch new');
    await saidYes(scratch, line);
  } else if (command === 'init') {
    await saidYes(scratch, line);
  } else if (command === 'run' && !line.includes('--dry-run')) {
    assert.match(await saidYes(scratch, line), /the stand-in ran/);
  } else {
    onPipes(scratch, line);
  }
}

const firstDay = pageNamed('docs/first-day.md');

for (const block of blocksOf('sh').filter((each) => !firstDay.blocks.includes(each))) {
  const lines = commandLinesOf(block).filter(isToolgate);
  if (lines.length === 0) continue;
  test(`the commands at ${block.place} work`, needsSandbox, async (t) => {
    const scratch = project(t);
    for (const line of lines) {
      for (const form of await spelledOut(scratch, line)) await run(scratch, form);
    }
  });
}

// Those build or install, so they are not run here.
test("the blocks' other lines name scripts that exist, and hide no toolgate command", () => {
  const lines = blocksOf('sh')
    .flatMap(commandLinesOf)
    .filter((line) => !isToolgate(line));
  assert.deepEqual(
    lines.filter((line) => /(^|\s)toolgate\s/.test(line)),
    [],
  );
  const scripts = lines.flatMap((line) => line.match(/^(scripts|bench|\.ci)\/\S+/g) ?? []);
  assert.ok(scripts.includes('scripts/run'));
  for (const script of scripts) fs.accessSync(path.join(repository, script), fs.constants.X_OK);
});

test('the first day goes as its page says', needsSandbox, async (t) => {
  const scratch = new Scratch(t);
  scratch.makeFolder('../bin');
  fs.symlinkSync(scratch.binary, scratch.path('../bin/toolgate'));
  scratch.env.PATH = [scratch.path('../bin'), '/usr/bin', '/bin'].join(':');
  const shell = new Terminal(scratch, ['--norc', '--noediting'], 'bash');
  let [shown, count] = ['', 0];
  for (const block of firstDay.blocks) {
    if (block.language === 'text') {
      for (const line of block.body.trim().split('\n')) assert.ok(shown.includes(line), shown);
      continue;
    }
    const start = shell.screen().length;
    for (const line of commandLinesOf(block)) {
      shell.type(`${line}; echo "done $((${count} + 1))"`);
      count += 1;
      if (/^toolgate (init|undo)/.test(line)) {
        const asked = () => shell.screen().slice(start).includes('[no/yes');
        await until(`the question of ${line}`, asked);
        shell.type('yes');
      }
      await shell.untilShown(RegExp(`done ${count}\\b`));
    }
    shown = shell.screen().slice(start);
  }
  assert.deepEqual(
    [scratch.exists('demo/src/app.js'), scratch.exists('~/.config/toolgate')],
    [true, false],
  );
});

test('the recording in the README is what the program prints', needsSandbox, (t) => {
  const scratch = new Scratch(t);
  scratch.env.TOOLGATE = scratch.binary;
  const { status, stderr } = scratch.execute([path.join(repository, 'scripts/record'), 'demo.svg']);
  assert.equal(status, 0, stderr);
  const timeless = (text) => text.replace(/\d{4}-\S+Z +\w+/g, '');
  const kept = fs.readFileSync(path.join(repository, 'docs/images/demo.svg'), 'utf8');
  assert.equal(timeless(scratch.read('demo.svg')), timeless(kept));
});

test(
  'the walk-through for one server gives its prompt and its refusal',
  needsSandbox,
  async (t) => {
    const page = pageNamed('docs/how-to/servers.md');
    const onPage = (language) => blocksOf(language, [page]).map(({ body }) => body);
    const [prompt, refusal] = onPage('text');
    const { args } = JSON.parse(onPage('json')[0]).mcpServers.fs;
    // The pinned copy of the server takes the place of the one that npx would download.
    const npx = ['npx', '-y', '@modelcontextprotocol/server-filesystem', '.'];
    assert.deepEqual(args.splice(-npx.length, npx.length, ...filesystemCommand), npx);

    const scratch = new Scratch(t);
    scratch.write('.env', 'API_KEY=decoy\n');
    scratch.makeFolder('src');
    scratch.makeFolder('notes');
    scratch.trustPolicy(onPage('toml')[0]);
    const agent = await Agent.connect(scratch, { command: [scratch.binary, ...args] });

    assertSucceeded(await agent.call('write_file', { path: 'notes/a.md', content: 'unasked' }));
    agent.willAnswer('once');
    assertSucceeded(await agent.call('write_file', { path: 'src/notes.md', content: 'hello\n' }));
    assert.deepEqual(
      agent.prompts.map(({ message }) => message.trimEnd()),
      [prompt.replace('/home/you/project', scratch.project).trimEnd()],
    );
    assert.equal(scratch.read('src/notes.md'), 'hello\n');
    const refused = assertFailed(await agent.call('read_text_file', { path: '.env' }));
    assert.equal(refused, refusal.trimEnd());
  },
);
