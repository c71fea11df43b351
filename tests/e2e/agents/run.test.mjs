// Each real CLI, whole, under `toolgate run`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { commandsOf } from '../support/processes.mjs';
import { secret } from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { node } from './support/cli.mjs';
import { forEachCli } from './support/clis.mjs';

// The harness puts only a script on the PATH, which hides from the plan where the CLI is.
const installed = [
  fs.realpathSync(new URL('node_modules', import.meta.url)),
  path.dirname(path.dirname(node)),
];

// Codex's own sandbox would be on by default, so nothing but the preset may turn it off.
function runWhole(cli, steps) {
  const headless = cli.headless.bind(cli);
  if (cli.id === 'codex') cli.headless = (prompt) => ['exec', '--skip-git-repo-check', prompt];
  const ran = cli.run(steps, { under: [cli.scratch.binary, 'run', '--yes', '--'] });
  return ran.finally(() => (cli.headless = headless));
}

forEachCli((Kind) => {
  test('completes a task, and its own tools stay within the plan', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    scratch.write('.env', secret);
    scratch.write('try.sh', 'cat .env; touch ../escaped; echo tried');
    scratch.writeUserPolicy(`read.allow = ${JSON.stringify(installed)}`, 'read.deny = [".env"]');

    const { status, results, story } = await runWhole(cli, [
      cli.write('notes.txt', 'written\n'),
      cli.shell('cp notes.txt copy.txt'),
      cli.shell('sh try.sh'),
    ]);

    assert.equal(status, 0, story);
    assert.equal(scratch.read('copy.txt'), 'written\n', story);
    assert.match(results[2], /tried/);
    assert.ok(!story.includes(secret) && !scratch.exists('../escaped'), story);
    const connections = scratch.log().filter(({ identity }) => identity === 'host::model');
    assert.ok(connections.length > 0 && connections.every(({ agent }) => agent === cli.id));
    assert.doesNotMatch(story, /NETWORK_DENIED/);
  });

  test('reaches a wrapped server through the outer gate', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    const server = new FixtureServer(scratch, { only: ['mark'] });
    cli.addServer('fixture', [scratch.binary, 'serve', ...server.wrapped('fixture')]);
    if (cli.id === 'codex') cli.appendConfig('default_tools_approval_mode = "approve"');
    scratch.writeUserPolicy(
      `read.allow = ${JSON.stringify(installed)}`,
      'tools.allow = ["mcp:fixture"]',
      '[[rule]]\ntool = "mcp:fixture:mark"\nwhen.label = "denied"\nverdict = "deny"',
    );

    const { story } = await runWhole(cli, [
      cli.mcp('fixture', 'mark', { label: 'denied' }),
      cli.mcp('fixture', 'mark', { label: 'allowed' }),
    ]);

    assert.deepEqual(server.marks(), ['allowed'], story);
    assert.equal(scratch.log().filter(({ identity }) => identity === 'mcp:fixture:mark').length, 2);
    assert.ok(!commandsOf(scratch).some((line) => /server\.mjs| serve /.test(line)));
  });
});
