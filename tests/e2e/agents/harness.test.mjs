// Without the gate, every kind of scripted step has its effect in every CLI. The other tests take
// an effect that is missing for the gate's work.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { FixtureServer } from '../support/servers.mjs';
import { forEachCli } from './support/clis.mjs';

forEachCli((Kind) => {
  test('takes each kind of step, with only loopback and room for a sandbox', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    const server = new FixtureServer(scratch, { only: ['mark'] });
    cli.addServer('fixture', server.command);
    const helper = cli.model.task([cli.shell('touch helped')]);

    const { results, story } = await cli.run([
      cli.mcp('fixture', 'mark', { label: 'first' }),
      cli.shell('ip -brief link > devices'),
      cli.shell(`${scratch.binary} run -- touch sandboxed`),
      cli.write('notes.txt', 'written\n'),
      cli.subagent(helper),
    ]);

    assert.deepEqual(server.marks(), ['first'], story);
    assert.match(results[0], /marked first/);
    assert.deepEqual(scratch.read('devices').match(/^\S+/gm), ['lo']);
    assert.ok(scratch.exists('sandboxed'), story);
    assert.equal(scratch.read('notes.txt'), 'written\n');
    assert.ok(helper.isFinished && scratch.exists('helped'), story);
  });
});
