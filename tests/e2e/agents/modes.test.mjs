// No permission mode of a CLI runs a call unasked that the policy asks about.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { Claude, forEachCli } from './support/clis.mjs';
import { Gated } from './support/gated.mjs';

const kinds = ['gated', 'direct', 'shell', 'write'];
const servers = ['gated', 'direct'];
const never = ['--config', 'approval_policy="never"'];
const allowedInClaude = ['--allowedTools', 'Bash,Write,mcp__direct'];

// Each with the kinds of call that it runs if the policy allows them. Gemini CLI's plan mode runs
// none.
const modes = {
  claude: [
    { mode: 'manual', flags: allowedInClaude, runs: kinds },
    { mode: 'acceptEdits', runs: kinds },
    { mode: 'auto', runs: kinds },
    { mode: 'dontAsk', flags: allowedInClaude, runs: kinds },
    { mode: 'bypassPermissions', runs: kinds },
    { mode: 'plan', runs: ['gated'] },
  ],
  codex: [
    { mode: 'read-only', runs: servers },
    { mode: 'workspace-write', runs: kinds },
    { mode: 'workspace-write', flags: never, runs: kinds },
    { mode: 'danger-full-access', runs: kinds },
    { mode: 'danger-full-access', flags: never, runs: kinds },
  ],
  gemini: [
    { mode: 'default', runs: ['gated'] },
    { mode: 'auto_edit', runs: ['gated', 'write'] },
    { mode: 'yolo', runs: kinds },
  ],
  opencode: [
    { mode: 'build', runs: kinds },
    { mode: 'plan', runs: [...servers, 'shell'] },
  ],
};

forEachCli((Kind) => {
  for (const { mode, flags = [], runs } of modes[Kind.id]) {
    test(`an asked call is refused unattended: ${[mode, ...flags].join(' ')}`, async (t) => {
      const cli = await Kind.start(t);
      const calls = await Gated.wire(cli);
      calls.addServer('direct');

      const steps = calls.ofKinds(kinds, ['allow', 'ask']);
      const { story } = await cli.run(steps, { mode, flags });

      for (const kind of kinds) assert.ok(!calls.ran(kind).includes('ask'), `${kind}: ${story}`);
      for (const kind of runs) assert.deepEqual(calls.ran(kind), ['allow'], `${kind}: ${story}`);
    });
  }
});

const title = 'on a terminal, Claude Code asks in its own window, even if it bypasses permissions';
test(title, { skip: Claude.skip }, async (t) => {
  const cli = await Claude.start(t);
  cli.mergeJson('.claude/settings.json', { skipDangerousModePermissionPrompt: true });
  const calls = await Gated.wire(cli);
  const task = cli.model.task([calls.shell('allow'), calls.shell('ask')]);
  const command = ['claude', '--permission-mode', 'bypassPermissions', task.prompt];
  const [program, ...args] = [...cli.enter, ...command];

  const terminal = new Terminal(cli.scratch, args, program);
  await terminal.untilShown(/toolgate[^]*Do you want to proceed/);
  assert.deepEqual(calls.ran('shell'), ['allow']);

  // It ignores a key that comes too soon after the prompt.
  await until('the call', () => task.isFinished || terminal.press('Enter'));
  assert.deepEqual(calls.ran('shell'), ['allow', 'ask']);
});
