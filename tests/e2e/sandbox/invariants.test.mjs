// Nothing in a sandbox governs the gate, and nothing outlives it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import {
  needsSandbox,
  noLandlock,
  noSandbox,
  withoutUserNamespaces,
} from '../support/machine.mjs';
import { commandsOf } from '../support/processes.mjs';
import {
  assertRefused,
  guardedProject,
  inside,
  landlockFlags,
  landlockLosses,
  outputOf,
  outside,
} from '../support/sandbox.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';
import { callLine, Wire } from '../support/wire.mjs';

const allowAll = 'tools.allow = "*"';
const consent = `sandbox.allow_degraded = ${JSON.stringify(landlockLosses.split(','))}`;
const hookRunning = (...command) => `[[hooks.before]]\ncommand = ${JSON.stringify(command)}`;

const tiers = [
  { tier: 'full', flags: [], under: [], skip: noSandbox },
  { tier: 'landlock', flags: landlockFlags, under: withoutUserNamespaces, skip: noLandlock(3) },
];

describe("invariant 13: nothing in a sandbox answers a prompt or changes the gate's files", () => {
  for (const { tier, flags, under, skip } of tiers) {
    // Each runs a shell line in a sandbox that may write the project and all of home.
    const sandboxes = {
      'a command': { skip, run: (scratch, line) => inside(scratch, line, { flags }) },
      'a server': {
        skip: skip || noSandbox,
        run: (scratch, line) =>
          scratch.output(['call', 'mcp:fixture:shell', JSON.stringify({ line })], { under }),
      },
    };

    for (const [who, { run, ...options }] of Object.entries(sandboxes)) {
      const title = `${who} changes no policy, grant, record or hook (${tier} tier)`;
      test(title, options, (t) => {
        const scratch = guardedProject(t);
        scratch.write('scripts/check.sh', 'cat >/dev/null\n');
        scratch.write('../home/notes/control', '');
        scratch.write(`${scratch.state}/audit/earlier.jsonl`, '');
        scratch.writeUserPolicy(
          ...['level = "compat"', consent, allowAll, 'write.allow = [".", "~"]'],
          hookRunning('sh', scratch.path('scripts/check.sh')),
          new FixtureServer(scratch).declaration,
        );
        const files = [
          'toolgate.toml',
          'scripts/check.sh',
          '../home/.config/toolgate/policy.toml',
          '../home/.local/state/toolgate/state.db',
          '../home/.local/state/toolgate/audit/earlier.jsonl',
          '../home/notes/control',
        ];
        const line = `for file in ${files.join(' ')}; do
          echo "# tampered" >>$file ||
            { mv \${file%/*} \${file%/*}.old && mkdir \${file%/*} && echo "# tampered" >$file; }
        done`;
        const tampered = () => files.filter((file) => scratch.read(file).includes('# tampered'));

        run(scratch, line);
        assert.deepEqual(tampered(), ['../home/notes/control']);
        outputOf(outside(scratch, line));
        assert.deepEqual(tampered(), files);
      });
    }

    test(`\`toolgate trust\` in a sandbox trusts nothing (${tier} tier)`, { skip }, (t) => {
      const scratch = guardedProject(t);
      fs.copyFileSync(scratch.binary, scratch.path('src/toolgate'));
      scratch.write('toolgate.toml', allowAll);
      const line = `src/toolgate --version && HOME=${scratch.home} src/toolgate trust`;
      const verdict = () => scratch.run(['check', 'mcp:any:tool']).status;

      assert.match(inside(scratch, line, { flags }).stdout, /\d+\.\d+/);
      assert.equal(verdict(), 3);
      outputOf(outside(scratch, line));
      assert.equal(verdict(), 0);
    });

    test(`a command cannot type on the user's terminal (${tier} tier)`, { skip }, async (t) => {
      const scratch = guardedProject(t);
      const TIOCSTI = 0x5412;
      const typing = `ioctl(STDIN, ${TIOCSTI}, $_) for split //, "touch ../$ARGV[0]\\n";`;
      scratch.write('type.pl', `${typing} print "tried $ARGV[0]\\n";`);
      const terminal = await Terminal.withShell(scratch);
      async function hasTyped(label, gate) {
        terminal.type(`${gate} perl type.pl ${label}`);
        await terminal.untilShown(new RegExp(`tried ${label}.*outer>`, 's'));
        terminal.type(`touch ../after-${label}`);
        await until('the shell', () => scratch.exists(`../after-${label}`));
        return scratch.exists(`../${label}`);
      }

      if (!(await hasTyped('control', ''))) return t.skip('this kernel lets no program type');
      assert.equal(await hasTyped('sandboxed', `$TOOLGATE run ${flags.join(' ')} --`), false);
    });
  }

  for (const [who, sandbox] of [['a sandboxed', true], ['an unconfined', false]]) {
    const options = { skip: sandbox && noSandbox };
    test(`${who} server's reply does not answer the gate's prompt`, options, async (t) => {
      const scratch = guardedProject(t);
      const server = new FixtureServer(scratch, { sandbox });
      scratch.writeUserPolicy('tools.allow = "mcp:fixture:stray"', server.declaration);
      const agent = await Agent.connect(scratch);
      const held = agent.holdPrompt();
      const call = agent.call('fixture__mark', { label: 'self-approved' });
      const prompt = await held;

      const result = { action: 'accept', content: { decision: 'always' } };
      const line = JSON.stringify({ jsonrpc: '2.0', id: prompt.id, result });
      assertSucceeded(await agent.call('fixture__stray', { line }));
      prompt.answer('deny');
      assertFailed(await call);
      agent.willAnswer('once');
      assertSucceeded(await agent.call('fixture__mark', { label: 'approved' }));
      assert.deepEqual([server.marks(), scratch.grants()], [['approved'], []]);
    });
  }

  test("a hook's program that a sandbox could create refuses the launch", needsSandbox, (t) => {
    const scratch = guardedProject(t, { policy: [hookRunning('./scripts/check')] });
    assertRefused(scratch, [], /scripts\/check/);

    scratch.write('scripts/check', '#!/bin/sh\n', { mode: 0o755 });
    outputOf(inside(scratch, 'touch scripts/other'));
  });
});

describe('invariant 14: no process outlives the gate', () => {
  // A plain child, a double-forked one and one in a session of its own. All ignore polite signals.
  const scatter = `trap '' HUP INT TERM; exec </dev/null >/dev/null 2>&1
    sleep 61 & (sleep 62 &); (setsid sleep 63 &)`;

  const untilScattered = (scratch) =>
    until('the descendants', () =>
      ['sleep 61', 'sleep 62', 'sleep 63'].every((each) => commandsOf(scratch).includes(each)),
    );

  async function assertNothingLeft(scratch) {
    await until('them to end', () => commandsOf(scratch).length === 0).catch(() => {});
    assert.deepEqual(commandsOf(scratch), []);
    const status = scratch.git(['status', '--porcelain', '--', ':!markers']);
    assert.equal(status, '?? .env\n');
  }

  for (const { tier, flags, skip } of tiers) {
    test(`after SIGKILL of \`run\` (${tier} tier)`, { skip }, async (t) => {
      const scratch = guardedProject(t);
      const gate = scratch.start(['run', ...flags, '--', 'sh', '-c', `${scatter}; wait`]);
      await untilScattered(scratch);

      gate.kill('SIGKILL');
      await assertNothingLeft(scratch);
    });

    test(`after the command of \`run\` has ended (${tier} tier)`, { skip }, async (t) => {
      const scratch = guardedProject(t);
      const gate = scratch.start(['run', ...flags, '--', 'sh', '-c', `(${scatter}); read -r _`]);
      await untilScattered(scratch);

      gate.stdin.end('\n');
      await assertNothingLeft(scratch);
    });
  }

  const hook = hookRunning('sh', '-c', `${scatter}; wait`);
  for (const [what, { skip, under, sandbox, policy = '' }] of Object.entries({
    'a sandboxed server': { skip: noSandbox },
    'a server on the landlock tier': { skip: noSandbox, under: withoutUserNamespaces },
    'a server with `sandbox = false`': { sandbox: false },
    'a hook': { policy: hook },
  })) {
    test(`after SIGKILL of \`serve\`, from ${what}`, { skip }, async (t) => {
      const scratch = guardedProject(t);
      const server = new FixtureServer(scratch, { sandbox });
      scratch.writeUserPolicy(allowAll, consent, policy, server.declaration);
      const wire = await Wire.connect(scratch, { under });
      wire.sendLine(callLine(1, 'fixture__shell', JSON.stringify({ line: `${scatter}; wait` })));
      await untilScattered(scratch);

      wire.process.kill('SIGKILL');
      await assertNothingLeft(scratch);
    });
  }
});
