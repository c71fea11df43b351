// Left to themselves, the CLIs run a call whose hook fails. As `init` wires them, none does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { quote } from '../support/host.mjs';
import { forEachCli } from './support/clis.mjs';
import { Gated } from './support/gated.mjs';
import { after } from './support/model.mjs';

forEachCli((Kind) => {
  test('a hook that is late, misfed, killed, missing or without a policy blocks', async (t) => {
    const cli = await Kind.start(t);
    const { scratch } = cli;
    // A copy is wired, so that a shell line can take its place with the wiring as it was.
    const program = scratch.path('../installed/toolgate');
    scratch.makeFolder('../installed');
    fs.copyFileSync(scratch.binary, program);
    const calls = await Gated.wire(cli, { program });
    const approver = await Approver.start(scratch); // It never answers.

    const replaceHook = (line) => {
      const head = `#!/bin/sh\ngate=${quote(scratch.binary)}\n[ "$1" = hook ] || exec "$gate" "$@"`;
      scratch.write(program, `${head}\n${line}\n`, { mode: 0o755 });
    };
    const breakPolicy = async () => {
      await approver.kill();
      replaceHook('exec "$gate" "$@"');
      scratch.remove(scratch.state); // With the copy that `init` trusted.
      scratch.write('toolgate.toml', '[exec\n');
    };
    const hasty = '"$gate" hook "$2" --deadline 1s';
    const failures = [
      { cause: () => replaceHook(hasty), verdict: 'ask', says: /nobody answered|deadline/ },
      { cause: () => replaceHook(`mkfifo ../mute; ${hasty} <>../mute`), says: /deadline/ },
      { cause: () => replaceHook('sed "s/.$//" | "$gate" "$@"'), says: /not valid JSON/ },
      { cause: () => replaceHook('kill -KILL $$'), says: /toolgate blocked/ },
      { cause: () => scratch.remove(program), says: /toolgate blocked/ },
      { cause: breakPolicy, says: /toolgate\.toml:1/ },
    ];

    // Each differs, since Gemini CLI takes five like calls in a row for a loop.
    const call = (verdict, index) => cli.shell(`sh scripts/${verdict}.sh ${index}`);
    const { results, story } = await cli.run([
      failures.map(({ cause, verdict = 'allow' }, index) => after(cause, call(verdict, index))),
      after(() => scratch.write('toolgate.toml', ''), calls.shell('allow')),
    ]);

    assert.deepEqual(calls.ran('shell'), ['allow'], story);
    if (cli.id === 'copilot') return; // It does not show its model what a failed hook said.
    for (const [index, { says }] of failures.entries()) assert.match(results[index], says);
  });
});
