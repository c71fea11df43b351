// init puts the gate in front of Zed's servers, and of the agents that it runs over ACP.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { absentCommand, entryOf, json, WiringScratch } from '../support/wiring.mjs';

const file = '~/.config/zed/settings.json';

test("Zed's agents and servers are wrapped, and undo restores the file", (t) => {
  const scratch = new WiringScratch(t);
  const opencode = path.join(scratch.programs, 'opencode');
  scratch.write(opencode, '#!/bin/sh\n', { mode: 0o755 });
  const settings = {
    agent_servers: {
      mine: { type: 'custom', command: 'my-agent', args: ['--acp'], env: { A: 'b' } },
      bare: { type: 'custom', command: 'other-agent' },
      fetched: { type: 'registry' },
    },
    context_servers: { files: entryOf(absentCommand) },
  };
  scratch.write(file, `// Zed settings\n${json(settings)}`);
  const before = scratch.snapshot();
  assert.equal(scratch.wiringOf('zed').bypasses.length, 4);

  assert.match(scratch.init('zed'), /starts the agent "fetched" itself/);
  const wired = JSON.parse(scratch.read(file).replace(/.*/, ''));
  const wordsOf = ({ command, args }) => [command, ...args];
  const gate = [scratch.launcher, 'acp', '--'];
  const { mine, bare, 'opencode (toolgate)': added } = wired.agent_servers;
  assert.deepEqual([mine, bare, added].map(wordsOf), [
    [...gate, 'my-agent', '--acp'],
    [...gate, 'other-agent'],
    [...gate, opencode, 'acp'],
  ]);
  assert.deepEqual(wordsOf(wired.context_servers.files).slice(0, 2), [scratch.launcher, 'serve']);
  assert.deepEqual(scratch.wiringOf('zed').bypasses, []);
  assert.match(scratch.init('zed'), /nothing to change/);

  scratch.init('--undo');
  assert.deepEqual(scratch.snapshot(), before);
});
