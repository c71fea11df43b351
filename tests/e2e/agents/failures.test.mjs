// Left to themselves, the CLIs run a call whose hook fails. As `init` wires them, none does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { quote } from '../support/host.mjs';
import { forEachCli } from './support/clis.mjs';
import { Gated } from './support/gated.mjs';

// Wires a copy of toolgate. A shell line can then take its place, with the wiring as it was.
async function start(t, Kind) {
  const cli = await Kind.start(t);
  const { scratch } = cli;
  const program = scratch.path('../installed/toolgate');
  scratch.makeFolder('../installed');
  fs.copyFileSync(scratch.binary, program);
  const calls = await Gated.wire(cli, { program });
  const replaceHook = (line) => {
    const head = `#!/bin/sh\ngate=${quote(scratch.binary)}\n[ "$1" = hook ] || exec "$gate" "$@"`;
    scratch.write(program, `${head}\n${line}\n`, { mode: 0o755 });
  };
  return { cli, scratch, calls, program, replaceHook };
}

// A step that is made after `change`.
const after = (change, step) => () => {
  change();
  return step;
};

forEachCli((Kind) => {
  test('a hook blocks when its input is malformed, or it is killed or missing', async (t) => {
    const { cli, scratch, calls, program, replaceHook } = await start(t, Kind);
    const call = calls.shell('allow');

    const { results, story } = await cli.run([
      after(() => replaceHook('sed "s/.$//" | "$gate" "$@"'), call),
      after(() => replaceHook('kill -KILL $$'), call),
      after(() => scratch.remove(program), call),
      after(() => replaceHook('cat | "$gate" "$@"'), call),
    ]);

    assert.deepEqual(calls.ran('shell'), ['allow'], story);
    assert.match(results[0], /JSON/);
    for (const result of results.slice(0, 3)) assert.match(result, /toolgate/);
  });

  test('a hook blocks when its deadline passes', async (t) => {
    const { cli, scratch, calls, replaceHook } = await start(t, Kind);
    const approver = await Approver.start(scratch);

    const { results, story } = await cli.run([
      calls.shell('allow'),
      after(() => replaceHook('exec "$gate" hook "$2" --deadline 3s'), calls.shell('ask')),
    ]);

    assert.deepEqual(calls.ran('shell'), ['allow'], story);
    assert.match(results[1], /toolgate/);
    assert.match((await approver.next()).text, /ask\.sh/);
  });

  test('a hook blocks when the policy is broken and has no trusted copy', async (t) => {
    const { cli, scratch, calls } = await start(t, Kind);
    const call = calls.shell('allow');
    const breakPolicy = () => {
      scratch.remove(scratch.state); // With the copy that `init` trusted.
      scratch.write('toolgate.toml', '[exec\n');
    };

    const { results, story } = await cli.run([
      after(breakPolicy, call),
      after(() => scratch.write('toolgate.toml', ''), call),
    ]);

    assert.deepEqual(calls.ran('shell'), ['allow'], story);
    assert.match(results[0], /toolgate\.toml:1/);
  });
});
