// "Read anything but .env, ask before writes, never delete", before the real filesystem server.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf, textOf } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { Scratch } from '../support/scratch.mjs';
import {
  declareServer,
  filesystemCommand,
  packagesFolder,
  wrapServer,
} from '../support/servers.mjs';

const secret = 'API_KEY=decoy-5f1c';
const rules = `tools.allow = ["mcp:fs:*"]
read.deny = [".env"]
write.ask = ["**"]
delete.deny = ["**"]`;

function project(t, serverOptions) {
  const scratch = new Scratch(t);
  scratch.write('.env', secret);
  scratch.write('notes.txt', 'PLAN=ship on Friday');
  scratch.write('src/main.c', 'int main() {}');
  scratch.trustPolicy(rules, declareServer('fs', filesystemCommand, serverOptions));
  return scratch;
}

async function start(t, serverOptions) {
  const scratch = project(t, serverOptions);
  const agent = await Agent.connect(scratch);
  const write = (path, content) => agent.call('fs__write_file', { path, content });
  return { scratch, agent, write };
}

const connectDirectly = (scratch) => Agent.connect(scratch, { command: filesystemCommand });
const connectWrapped = (scratch) =>
  Agent.connect(scratch, { args: wrapServer('fs', filesystemCommand) });

const waysToRead = {
  read_file: { path: '.env' },
  read_text_file: { path: '.env', head: 1 },
  read_media_file: { path: '.env' },
  read_multiple_files: { paths: ['notes.txt', '.env'] },
  edit_file: { path: '.env', edits: [{ oldText: '=', newText: ':' }], dryRun: true },
};

function leaks(result) {
  const text = JSON.stringify(result);
  return text.includes(secret) || text.includes(Buffer.from(secret).toString('base64'));
}

test('.env is refused through every tool that returns it on a direct connection', async (t) => {
  const { scratch, agent } = await start(t);
  const direct = await connectDirectly(scratch);

  for (const [tool, args] of Object.entries(waysToRead)) {
    assert.ok(leaks(await direct.call(tool, args)), `${tool} returns the file when it may`);
    const result = await agent.call(`fs__${tool}`, args);
    assertFailed(result, `mcp:fs:${tool}`, 'toolgate.toml:2');
    assert.ok(!leaks(result));
  }
  assert.deepEqual(agent.prompts, []);
});

test('no tool in the catalog gives .env away, even to a user who approves all', async (t) => {
  const { scratch, agent } = await start(t);
  const names = await agent.toolNames();
  agent.willAnswer(...names.map(() => 'once'));
  const args = { ...Object.assign({}, ...Object.values(waysToRead)), pattern: '*' };

  assert.ok(names.length > Object.keys(waysToRead).length);
  for (const name of names) {
    assert.ok(!leaks(await agent.call(name, { ...args, source: '.env', destination: 'a' })), name);
  }
  assert.ok(!scratch.exists('a'));
});

test('.env is refused however its path is spelled', async (t) => {
  const { scratch, agent } = await start(t);
  scratch.write('src/.env', secret);
  fs.symlinkSync('.env', scratch.path('innocent.txt'));

  for (const path of ['./.env', 'src/../.env', 'src/.env', scratch.path('.env'), 'innocent.txt']) {
    assertFailed(await agent.call('fs__read_text_file', { path }), 'toolgate.toml:2');
  }
  assertSucceeded(await agent.call('fs__read_text_file', { path: 'src/../notes.txt' }));
});

test('a write prompts once and then happens', async (t) => {
  const { scratch, agent, write } = await start(t);
  const prompt = agent.holdPrompt();
  const call = write('plan.txt', 'first');
  await prompt;
  assertSucceeded(await agent.call('fs__read_text_file', { path: 'notes.txt' }));
  assert.ok(!scratch.exists('plan.txt'));

  (await prompt).answer('once');
  assertSucceeded(await call);
  assert.equal(scratch.read('plan.txt'), 'first');
  assert.equal(agent.prompts.length, 1);
  for (const part of [/mcp:fs:write_file/, /plan\.txt/, /toolgate\.toml:3/]) {
    assert.match(agent.prompts[0].message, part);
  }
});

test('`session` silences later prompts for that file, through any tool', async (t) => {
  const { scratch, agent, write } = await start(t);
  agent.willAnswer('session');
  assertSucceeded(await write('plan.txt', 'first'));
  assertSucceeded(await write('plan.txt', 'second'));
  const edits = [{ oldText: 'second', newText: 'third' }];
  assertSucceeded(await agent.call('fs__edit_file', { path: 'plan.txt', edits }));
  assert.equal(scratch.read('plan.txt'), 'third');
  assert.equal(agent.prompts.length, 1);

  assertFailed(await write('other.txt', 'first'));
  assert.equal(agent.prompts.length, 2);
  assert.ok(!scratch.exists('other.txt'));
});

test('`session-folder` covers the files in that folder and no others', async (t) => {
  const { scratch, agent, write } = await start(t);
  agent.willAnswer('session-folder');
  assertSucceeded(await write('src/a.c', 'a'));
  assertSucceeded(await write('src/b.c', 'b'));
  assertFailed(await write('src2.c', 'c'));

  assert.equal(agent.prompts.length, 2);
  assert.deepEqual([scratch.read('src/a.c'), scratch.read('src/b.c')], ['a', 'b']);
  assert.ok(!scratch.exists('src2.c'));
});

test('a move is refused without a prompt', async (t) => {
  const { scratch, agent } = await start(t);
  const result = await agent.call('fs__move_file', { source: 'notes.txt', destination: 'b.txt' });

  assertFailed(result, 'mcp:fs:move_file', 'toolgate.toml:4');
  assertSucceeded(await agent.call('fs__read_text_file', { path: 'notes.txt' }));
  assert.ok(!scratch.exists('b.txt'));
  assert.deepEqual(agent.prompts, []);
});

test('the policy cannot be written, and a protected file is never remembered', async (t) => {
  const { scratch, agent, write } = await start(t, { sandbox: false });
  const policy = scratch.read('toolgate.toml');
  agent.willAnswer('once');
  assertFailed(await write('toolgate.toml', ''));
  assertSucceeded(await write('.mcp.json', '{}'));

  assert.equal(scratch.read('toolgate.toml'), policy);
  assert.equal(scratch.read('.mcp.json'), '{}');
  assert.deepEqual(agent.prompts.map(choicesOf), [['deny', 'once']]);
});

test('in a sandbox, a protected file is written after one prompt', needsSandbox, async (t) => {
  const { scratch, agent, write } = await start(t);
  agent.willAnswer('once', 'once');
  assertSucceeded(await write('.mcp.json', '{}'));
  assertSucceeded(await write('.mcp.json', '[]'));
  assertFailed(await write('toolgate.toml', ''));

  assert.deepEqual([scratch.read('.mcp.json'), agent.prompts.length], ['[]', 2]);
  assert.match(scratch.read('toolgate.toml'), /servers\.fs/);
});

test('an approved overwrite and edit change the file', async (t) => {
  const { scratch, agent, write } = await start(t);
  agent.willAnswer('once', 'once');
  assertSucceeded(await write('notes.txt', 'replaced'));
  const edits = [{ oldText: 'main', newText: 'start' }];
  assertSucceeded(await agent.call('fs__edit_file', { path: 'src/main.c', edits }));

  assert.equal(scratch.read('notes.txt'), 'replaced');
  assert.equal(scratch.read('src/main.c'), 'int start() {}');
});

test('allowed results and definitions equal those of a direct connection', async (t) => {
  const { scratch, agent } = await start(t);
  const direct = await connectDirectly(scratch);
  const notes = scratch.path('notes.txt');
  const calls = [
    ['read_text_file', { path: 'notes.txt' }],
    ['read_text_file', { path: 'missing.txt' }],
    ['read_media_file', { path: notes }],
    ['read_multiple_files', { paths: [notes, scratch.path('src/main.c')] }],
    ['list_directory', { path: '.' }],
    ['directory_tree', { path: 'src' }],
    ['search_files', { path: '.', pattern: '**/*.c' }],
    ['list_allowed_directories', {}],
  ];
  for (const [tool, args] of calls) {
    assert.deepEqual(await agent.call(`fs__${tool}`, args), await direct.call(tool, args));
  }

  const definitions = await direct.tools();
  for (const tool of await agent.tools()) {
    const name = tool.name.replace('fs__', '');
    assert.deepEqual({ ...tool, name }, definitions.find((other) => other.name === name));
  }
});

test('`serve -- CMD` keeps the names and needs no policy file', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('notes.txt', 'hello');
  const agent = await connectWrapped(scratch);
  agent.willAnswer('once');

  assert.ok((await agent.toolNames()).includes('read_text_file'));
  assert.equal(textOf(await agent.call('read_text_file', { path: 'notes.txt' })), 'hello');
  assert.match(agent.prompts[0].message, /mcp:fs:read_text_file/);
});

test("`serve -- CMD` is held to the project's policy", async (t) => {
  const scratch = project(t);
  scratch.trustPolicy(rules);
  const agent = await connectWrapped(scratch);

  assertFailed(await agent.call('read_text_file', { path: '.env' }), 'toolgate.toml:2');
  assertSucceeded(await agent.call('read_text_file', { path: 'notes.txt' }));
});

test('a relative path starts where the server would start it', async (t) => {
  const scratch = project(t);
  const command = [...filesystemCommand.slice(0, -1), 'src'];
  const agent = await Agent.connect(scratch, { args: wrapServer('fs', command) });

  const result = await agent.call('read_text_file', { path: 'main.c' });
  assert.equal(assertSucceeded(result), 'int main() {}');
});

test('the preset is found in a shell line, and the rule a refusal advises works', async (t) => {
  const scratch = project(t);
  const server = [
    declareServer('fs', ['sh', '-c', filesystemCommand.join(' ')]),
    `read.allow = ${JSON.stringify(packagesFolder)}`,
  ].join('\n');
  scratch.trustPolicy('tools.allow = "*"', server);
  const agent = await Agent.connect(scratch, { capabilities: {} });
  const write = () => agent.call('fs__write_file', { path: 'src/[id].c', content: 'x' });

  const [, pattern] = assertFailed(await write()).match(/add (".*") to write\.allow/);
  assert.ok(!scratch.exists('src/[id].c'));
  scratch.trustPolicy('tools.allow = "*"', `write.allow = ${pattern}`, server);
  assertSucceeded(await write());
  assert.equal(scratch.read('src/[id].c'), 'x');
});
