// No permission mode of a CLI runs a call unasked that the policy asks about.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { runLimit } from './support/cli.mjs';
import { Claude, forEachCli } from './support/clis.mjs';
import { Gated, kinds } from './support/gated.mjs';

const allowedInClaude = ['--allowedTools', 'Bash,Read,Write,mcp__direct,mcp__gated'];
// Or its plan mode has a classifier decide, which the scripted model is not.
const noClassifier = ['--settings', '{"useAutoModeDuringPlan":false}'];
const allButWrite = kinds.filter((kind) => kind !== 'write');

// `runs` are the kinds of call that the mode runs if the policy allows them.
const modes = {
  claude: [
    { mode: 'manual', flags: allowedInClaude },
    { mode: 'acceptEdits' },
    { mode: 'auto' },
    { mode: 'dontAsk', flags: allowedInClaude },
    { mode: 'bypassPermissions' },
    { mode: 'plan', flags: [...noClassifier, ...allowedInClaude], runs: ['read'] },
  ],
  codex: [
    { mode: 'read-only', runs: ['gated', 'read'] },
    { mode: 'workspace-write', runs: ['gated', 'shell', 'read', 'write'] },
    { mode: 'approve-for-me', runs: ['gated', 'shell', 'read', 'write'] },
    { mode: 'danger-full-access' },
    { mode: 'dangerously-bypass-approvals-and-sandbox' },
  ],
  copilot: [{ mode: 'allow-all' }, { mode: 'allow-all-tools' }],
  gemini: [
    { mode: 'default', runs: ['gated', 'read'] },
    { mode: 'auto_edit', runs: ['gated', 'read', 'write'] },
    { mode: 'yolo' },
    { mode: 'plan', runs: ['read'] },
  ],
  opencode: [
    { mode: 'build' },
    { mode: 'build', flags: ['--auto'] },
    { mode: 'plan', runs: allButWrite },
  ],
};

forEachCli((Kind) => {
  for (const { mode, flags = [], runs = kinds } of modes[Kind.id]) {
    test(`an asked call is refused unattended: ${[mode, ...flags].join(' ')}`, async (t) => {
      const cli = await Kind.start(t);
      const calls = await Gated.wire(cli);

      const { story } = await cli.run(calls.ofEachKind('allow', 'ask'), { mode, flags });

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
  await until('the first call', () => task.results.length > 0, runLimit);
  await terminal.untilShown(/toolgate asks about[^]*Do you want to proceed/);
  assert.deepEqual(calls.ran('shell'), ['allow']);

  // It ignores a key that comes too soon after the prompt.
  const pressEnter = () => sleep(500).then(() => terminal.press('Enter'));
  await until('the second call', () => task.isFinished || pressEnter(), runLimit);
  assert.deepEqual(calls.ran('shell'), ['allow', 'ask']);
});
