// Programs that a command finds, and ones that would wait for a person.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { writeScript } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { guardedProject, secret } from '../support/sandbox.mjs';

describe('bash', needsSandbox, () => {
  test('opens no editor', async (t) => {
    const scratch = guardedProject(t, { policy: ['builtins = true', 'exec.allow = "git"'] });
    scratch.write('bin/editor', '#!/bin/sh\ntouch opened; sleep 100', { mode: 0o755 });
    scratch.env.EDITOR = scratch.path('bin/editor');
    scratch.write('src/notes.txt', 'second\n');
    const agent = await Agent.connect(scratch);
    const run = (command) => agent.call('bash', { command, timeout_ms: 20_000 });
    assertFailed(await run('git commit -a'), 'empty commit message');
    assertSucceeded(await run('git commit -a --amend'));
    assert.equal(scratch.git(['show', 'HEAD:src/notes.txt']), 'second\n');
    assert.ok(!scratch.exists('opened'));
  });

  test('runs a program that is linked from the PATH, or says where it is', async (t) => {
    const policy = ['builtins = true', 'exec.allow = ["greet", "sh scripts/*"]'];
    const scratch = guardedProject(t, { policy });
    const program = scratch.path('../home/tools/greet/run');
    scratch.write(program, '#!/bin/sh\necho hello; cat "$(dirname "$0")/../../tools/notes" 2>&-', {
      mode: 0o755,
    });
    scratch.write('../home/tools/notes', secret);
    scratch.makeFolder('../home/.local/bin');
    fs.symlinkSync(program, `${scratch.home}/.local/bin/greet`);
    scratch.env.PATH = `${scratch.home}/.local/bin:${scratch.env.PATH}`;
    const agent = await Agent.connect(scratch);

    assert.equal(assertSucceeded(await agent.call('bash', { command: 'greet; true' })), 'hello\n');
    const command = writeScript(scratch, 'greet; test $? != 127');
    assertFailed(await agent.call('bash', { command }), `closes ${program} for reading`, 'needs');
    agent.willAnswer('once');
    const result = await agent.call('bash', { command, needs: { read: [program] } });
    assert.equal(assertSucceeded(result), 'hello\n');
  });
});
