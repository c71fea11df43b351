// What a newcomer reads first: the help, the bare command, and the verdicts of doctor and explain.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Approver } from '../support/approver.mjs';
import { projectWithSecrets } from '../support/agent-shell.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { guardedProject, inside } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { withoutListener } from '../support/supervised.mjs';
import { Terminal } from '../support/terminal.mjs';
import { entryOf } from '../support/wiring.mjs';
import { until } from '../support/wait.mjs';

test('the help groups the commands, with the daily ones first', (t) => {
  const help = new Scratch(t).output(['--help']);
  assert.match(help, /\n\nEvery day:\n {2}init .*\n {2}approve .*\n {2}undo /);
  assert.match(help, /Work on the policy:.*Use MCP servers:.*agents and editors.*\n {2}hook /s);
});

describe('with no command, it says', needsSandbox, () => {
  function wired(t) {
    const scratch = projectWithSecrets(t);
    scratch.init('claude');
    return scratch;
  }

  test('that nothing is protected before init, and what to do', (t) => {
    const scratch = projectWithSecrets(t);
    scratch.makeFolder('~/.claude');
    for (const words of [[], ['doctor']])
      assert.match(scratch.output(words), /^This project is not protected.*\n.*`toolgate init`/);
  });

  test('that all is after it', (t) => {
    const scratch = wired(t);
    for (const words of [[], ['doctor']])
      assert.match(scratch.output(words), /^This project is protected\. Behind the gate: claude\./);
    assert.match(scratch.output([]), /Nothing waits/);
    assert.equal(scratch.output(['lint']).includes('warning'), false);
  });

  test('that an edit is not in force, which takes no protection away', (t) => {
    const scratch = wired(t);
    scratch.write('toolgate.toml', 'net.allow = "a.test"');
    assert.match(scratch.output([]), /^This project is protected.*\n.*`toolgate trust`/);
  });

  const gaps = {
    'a server that bypasses the gate': [
      /claude get past the gate.*toolgate doctor/,
      (scratch) => scratch.declare('claude', 'user', 'direct', entryOf(['true'])),
    ],
    'a machine that cannot hold commands': [/get no sandbox/, () => withoutListener],
  };
  for (const [gap, [reason, make]] of Object.entries(gaps)) {
    test(`what is missing with ${gap}`, (t) => {
      const scratch = wired(t);
      const made = make(scratch);
      const said = scratch.output([], { under: Array.isArray(made) ? made : [] });
      assert.match(said, /^This project is only partly protected/);
      assert.match(said, reason);
    });
  }

  test('which calls wait or were refused unanswered, but not in another project', async (t) => {
    const scratch = wired(t);
    scratch.run(['run', '--', 'touch', '.git/hooks/pre-commit']);
    scratch.makeFolder('~/other');

    assert.match(scratch.output([]), /Nothing waits.*\n`toolgate approve` .* retry of 1 call /);

    const approver = await Approver.start(scratch);
    scratch.start(['run', '--', 'touch', '.git/hooks/pre-push']);
    await until('the second prompt', () => approver.prompts.length === 2);
    assert.match(scratch.output([]), /Waiting for your answer in `toolgate approve`: 1 call/);
    assert.doesNotMatch(scratch.output([], { cwd: '~/other' }), /approve/);
  });
});

test('explain leads with what holds where no rule does', needsSandbox, (t) => {
  const scratch = guardedProject(t, { policy: ['write.allow = "."', 'net.default = "deny"'] });
  assert.match(
    scratch.output(['explain']),
    /^Unless.*\n.*here is allowed, writing one is allowed, .*deleting one asks.*\n.*host is denied/,
  );
});

test('check takes a bare host', (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy('net.allow = ["a.test", "b.test:8443", "localhost:3000"]');
  const statusOf = (host) => scratch.run(['check', '--net', host]).status;
  assert.deepEqual(['a.test', 'b.test:8443', 'b.test'].map(statusOf), [0, 0, 3]);
  assert.deepEqual(['127.0.0.1:3000', '127.0.0.1:3001'].map(statusOf), [0, 3]);
});

test('run says where the -- goes', (t) => {
  assert.match(new Scratch(t).run(['run', 'make', 'all']).stderr, /`toolgate run -- make`/);
});

test('a hint names no path that the shell had yet to expand', needsSandbox, (t) => {
  const scratch = guardedProject(t);
  const hintFor = (path) => inside(scratch, `exec 2>&-; echo x >${path}`).stderr;
  assert.match(hintFor('../outside/plain.txt'), /outside\/plain\.txt/);
  assert.doesNotMatch(hintFor('../outside/log-$(date +%s).txt'), /\$/);
});

test('long work shows on a terminal, and leaves no trace', needsSandbox, async (t) => {
  const scratch = projectWithSecrets(t);
  const { command } = new FixtureServer(scratch);
  const waits = `until [ -e ${scratch.path('go')} ]; do sleep 0.05; done; exec "$@"`;
  scratch.declare('claude', 'user', 'slow', entryOf(['sh', '-c', waits, 'sh', ...command]));
  const terminal = new Terminal(scratch, ['init', '--yes', 'claude']);

  await terminal.untilShown(/starting the server "slow" to try it, \d+ s/);
  scratch.write('go', '');
  await terminal.exitStatus();
  assert.doesNotMatch(terminal.screen(), /to try it/);
});
