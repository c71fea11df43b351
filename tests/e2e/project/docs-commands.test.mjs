// Runs the docs' shell blocks and the README's walk-through.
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

const isToolgate = (line) => /^(\w+=(\$\(.*?\)|\S+) )*toolgate /.test(line);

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
  const [, command] = /toolgate (\S+)/.exec(line);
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
  } else if (command === 'init') {
    await saidYes(scratch, line);
  } else if (command === 'run' && !line.includes('--dry-run')) {
    assert.match(await saidYes(scratch, line), /the stand-in ran/);
  } else {
    onPipes(scratch, line);
  }
}

for (const block of blocksOf('sh')) {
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
  const lines = blocksOf('sh').flatMap(commandLinesOf).filter((line) => !isToolgate(line));
  assert.deepEqual(lines.filter((line) => /(^|\s)toolgate\s/.test(line)), []);
  const scripts = lines.flatMap((line) => line.match(/^(scripts|bench|\.ci)\/\S+/g) ?? []);
  assert.ok(scripts.includes('scripts/run'));
  for (const script of scripts) fs.accessSync(path.join(repository, script), fs.constants.X_OK);
});

test("the README's walk-through gives its prompt and its refusal", needsSandbox, async (t) => {
  const inReadme = (language) => blocksOf(language, [pageNamed('README.md')]).map((b) => b.body);
  const [prompt, refusal] = inReadme('text');
  const { args } = JSON.parse(inReadme('json')[0]).mcpServers.fs;
  // The pinned copy of the server takes the place of the one that npx would download.
  const npx = ['npx', '-y', '@modelcontextprotocol/server-filesystem', '.'];
  assert.deepEqual(args.splice(-npx.length, npx.length, ...filesystemCommand), npx);

  const scratch = new Scratch(t);
  scratch.write('.env', 'API_KEY=decoy\n');
  scratch.makeFolder('src');
  scratch.makeFolder('notes');
  scratch.trustPolicy(inReadme('toml')[0]);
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
});
