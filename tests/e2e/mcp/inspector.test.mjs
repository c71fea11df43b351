// The official inspector's command line, as a client of the gate.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { officialFile } from '../official/suite.mjs';
import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Listener, tokens } from '../support/listener.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';

const inspector = [process.execPath, officialFile('node_modules/.bin/mcp-inspector'), '--cli'];

const skip = parseInt(process.versions.node) < 20 && 'the inspector does not start on Node 18';

// Each resolves to the inspector's arguments that name the gate.
const targets = {
  stdio: (scratch) => [scratch.binary, 'serve'],
  async HTTP(scratch) {
    const { url } = await Listener.start(scratch);
    return [url, '--transport', 'http', '--header', `Authorization: Bearer ${tokens[0]}`];
  },
};

for (const [transport, start] of Object.entries(targets)) {
  test(`the inspector lists and calls on ${transport}`, { skip }, async (t) => {
    const scratch = new Scratch(t);
    const server = new FixtureServer(scratch);
    scratch.trustPolicy('tools.allow = ["mcp:fixture:mark"]', server.declaration);
    const target = await start(scratch);
    const inspect = (...args) => {
      const { stdout, stderr } = scratch.execute([...inspector, ...target, '--method', ...args]);
      assert.notEqual(stdout, '', stderr);
      return JSON.parse(stdout);
    };
    const call = (tool) =>
      inspect('tools/call', '--tool-name', `fixture__${tool}`, '--tool-arg', `label=${tool}`);

    assert.ok(inspect('tools/list').tools.some(({ name }) => name === 'fixture__mark'));
    assertFailed(call('control'), 'mcp:fixture:control');
    assertSucceeded(call('mark'));
    assert.deepEqual(server.marks(), ['mark']);
  });
}
