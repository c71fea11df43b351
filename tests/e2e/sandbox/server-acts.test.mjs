// A server with no preset and no rule on paths: what it writes asks, as a command's acts do.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { guardedProject } from '../support/sandbox.mjs';
import { declareServer, FixtureServer, packagesFolder } from '../support/servers.mjs';

async function connect(scratch, tool) {
  const agent = await Agent.connect(scratch);
  await agent.untilListed(tool);
  return agent;
}

async function startFixture(t, ...policy) {
  const scratch = guardedProject(t);
  scratch.writeUserPolicy('tools.allow = "*"', ...policy, new FixtureServer(scratch).declaration);
  const agent = await connect(scratch, 'fixture__shell');
  return { scratch, agent, shell: (line) => agent.call('fixture__shell', { line }) };
}

// The reference memory server, installed outside the project with links to what it needs.
function declareMemory(scratch, ...lines) {
  const folder = scratch.path('../memory');
  const installed = path.join(packagesFolder, '@modelcontextprotocol/server-memory');
  fs.cpSync(installed, folder, { recursive: true });
  fs.symlinkSync(packagesFolder, path.join(folder, 'node_modules'));
  const command = [process.execPath, path.join(folder, 'dist/index.js')];
  scratch.writeUserPolicy('tools.allow = "*"', declareServer('memory', command), ...lines);
}

const remember = (agent, name) =>
  agent.call('memory__create_entities', {
    entities: [{ name, entityType: 'a', observations: [] }],
  });

describe('the reference memory server', needsSandbox, () => {
  test('saves beside its code after one answer, and in later sessions with none', async (t) => {
    const scratch = guardedProject(t);
    declareMemory(scratch);
    const agent = await connect(scratch, 'memory__create_entities');
    const saved = '../memory/dist/memory.jsonl';

    assertFailed(await remember(agent, 'refused'), 'memory\\.jsonl', 'denied it');
    assert.ok(!scratch.exists(saved));
    const second = await connect(scratch, 'memory__create_entities');
    second.willAnswer('always');
    assertSucceeded(await remember(second, 'first'));
    const third = await connect(scratch, 'memory__create_entities');
    assertSucceeded(await remember(third, 'later'));
    assert.match(scratch.read(saved), /first[^]*later/);
    assert.deepEqual([second.prompts.length, third.prompts.length], [1, 0]);
  });

  test('is told which rule opens a path that it cannot ask about', async (t) => {
    const scratch = guardedProject(t);
    const file = scratch.path('../outside/memory.jsonl');
    declareMemory(scratch, `env.MEMORY_FILE_PATH = ${JSON.stringify(file)}`);
    const agent = await connect(scratch, 'memory__create_entities');

    assertFailed(await remember(agent, 'refused'), 'outside" to servers\\.memory\\.write\\.allow');
    assert.ok(!scratch.exists(file));
  });
});

describe('a server', needsSandbox, () => {
  test('commits after one answer, which leaves the hooks protected', async (t) => {
    const { scratch, agent, shell } = await startFixture(t);
    const commit = (name) => `git commit -q --allow-empty -m ${name}`;
    agent.willAnswer('always');

    await shell(commit('One'));
    const later = await connect(scratch, 'fixture__shell');
    await later.call('fixture__shell', { line: `${commit('Two')}; touch .git/hooks/post-commit` });
    assert.equal(scratch.git(['log', '--format=%s']), 'Two\nOne\nStart\n');
    assert.deepEqual([agent.prompts.length, later.prompts.length], [1, 1]);
    assert.match(later.prompts[0].message, /protected/);
    assert.ok(!scratch.exists('.git/hooks/post-commit'));
  });

  test('neither changes nor deletes a file of the project unasked', async (t) => {
    const { scratch, agent, shell } = await startFixture(t, 'write.deny = "toolgate.toml"');
    const file = 'src/notes.txt';

    for (const line of [`echo >${file}`, `rm ${file}`, `mv ${file} markers`, `chmod 0 ${file}`])
      assert.match(textOf(await shell(line)), /Permission denied/);
    assert.deepEqual([scratch.read(file), agent.prompts.length > 0], ['first\n', true]);
  });

  test("is not asked about Python's cache", async (t) => {
    const { scratch, agent, shell } = await startFixture(t);
    scratch.write('helper.py', 'print("imported")');

    assert.match(textOf(await shell('python3 -c "import helper"')), /imported/);
    assert.deepEqual([scratch.exists('__pycache__'), agent.prompts], [false, []]);
  });
});
