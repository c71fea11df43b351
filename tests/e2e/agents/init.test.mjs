// The real CLIs start a project's own servers as init has wrapped them.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { filesystemCommand } from '../support/servers.mjs';
import { clients, entryOf } from '../support/wiring.mjs';
import { forEachCli } from './support/clis.mjs';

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
