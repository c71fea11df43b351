// The real CLIs start a project's own servers as init has wrapped them.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { filesystemCommand } from '../support/servers.mjs';
import { clients, entryOf } from '../support/wiring.mjs';
import { Claude, forEachCli } from './support/clis.mjs';

forEachCli((Kind) => {
  test("a project's server is behind the gate, under the starter policy", async (t) => {
    const cli = await Kind.start(t);
    const { scratch, id } = cli;
    const entry = entryOf(filesystemCommand, id === 'codex' ? { required: true } : {});
    scratch.write(clients[id].project, clients[id].settings('files', entry));
    scratch.write('src/a.txt', 'old');
    scratch.writeUserPolicy('tools.deny = ["mcp:files:move_file"]');
    scratch.git(['init']);
    // Only Claude Code can be given an entry in place of a tracked one.
    if (id === 'claude') scratch.git(['add', '-A']);
    assert.match(scratch.output(['init', '--yes', id]), /"files" is wrapped/);
    assert.equal(scratch.git(['diff']), '');

    const write = (path) => cli.mcp('files', 'write_file', { path, content: 'new' });
    const { story, toolNames } = await cli.run([write('src/a.txt'), write('toolgate.toml')]);

    assert.equal(scratch.read('src/a.txt'), 'new', story);
    // Only the gate can hide a tool. Codex shows its model none of them until it asks.
    const isShown = (tool) => toolNames.some((name) => name.endsWith(tool));
    assert.deepEqual([isShown('directory_tree'), isShown('move_file')], [id !== 'codex', false]);
    assert.notEqual(scratch.read('toolgate.toml'), 'new');
    assert.deepEqual(
      scratch.log().map(({ verdict }) => verdict),
      ['allow', 'deny'],
    );
    assert.deepEqual(
      scratch.report(['doctor']).agents.find(({ name }) => name === id).bypasses,
      [],
    );
  });
});

test('Claude Code tells a namesake from the wrapped server', { skip: Claude.skip }, async (t) => {
  const cli = await Claude.start(t);
  const { scratch } = cli;
  cli.addServer('files', filesystemCommand);
  scratch.write('other.json', clients.claude.settings('files', entryOf(filesystemCommand)));
  scratch.write('src/a.txt', 'old');
  scratch.writeUserPolicy('write.deny = ["src/secret.txt"]');
  scratch.git(['init']);
  scratch.output(['init', '--yes', 'claude']);

  const write = (path) => cli.mcp('files', 'write_file', { path, content: 'new' });
  const { story } = await cli.run([write('src/a.txt'), write('src/secret.txt')], {
    flags: ['--mcp-config', 'other.json'],
  });
  assert.equal(scratch.read('src/a.txt'), 'new', story);
  assert.ok(!scratch.exists('src/secret.txt'), story);
});
