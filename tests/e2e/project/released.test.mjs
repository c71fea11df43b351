// What the release at commit 00e2303 wrote opens whole. fixtures/released.tar.gz is a home and a
// project after that binary's `init` of four agents, a login, an `always` answer and six calls. It
// has the home as it was `before`, and what `log`, `grants` and `pins` printed then. All of it lay
// under /mnt, so it is mounted there again, with a loopback of its own.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { needsSandbox } from '../support/machine.mjs';
import { outputOf } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { fixture } from '../support/supervised.mjs';

function released(t) {
  const scratch = new Scratch(t);
  execFileSync('tar', ['xzf', fixture('released.tar.gz'), '--no-same-owner', '-C', scratch.root]);
  scratch.write('../bin/toolgate', fs.readFileSync(scratch.binary), { mode: 0o755 });
  const there = (line) =>
    scratch.execute([
      ...['unshare', '--map-root-user', '--mount', '--net', '--pid', '--fork', '--mount-proc'],
      ...[
        'sh',
        '-ec',
        `mount --bind "$0" /mnt; ip link set lo up; cd /mnt/project
        export HOME=/mnt/home PATH=/mnt/bin:/usr/bin:/bin; ${line}`,
      ],
      scratch.root,
    ]);
  return { scratch, there, output: (line) => outputOf(there(line)) };
}

const linesOf = (text) => text.trim().split('\n').map(JSON.parse);

describe('what the release stored', needsSandbox, () => {
  test('its trail, grants and pins read as they did, and the chains hold', (t) => {
    const { scratch, output } = released(t);
    for (const name of ['log.jsonl', 'grants.json', 'pins.json']) {
      const now = output(`toolgate ${name.split('.')[0]} --json`);
      assert.deepEqual(linesOf(now), linesOf(scratch.read(`../${name}`)));
    }
    assert.equal(output('toolgate log --verify'), '10 records, intact\n');
    assert.equal(JSON.parse(output('toolgate replay --json toolgate.toml')).summary.changed, 0);
  });

  test('its policies are trusted and hold, and its grant still answers', (t) => {
    const { there, output } = released(t);
    assert.equal(output('toolgate trust --dry-run'), 'toolgate.toml: trusted\n');
    assert.match(there('toolgate check --read .env').stdout, /^deny.*toolgate\.toml:7/s);
    assert.equal(output('toolgate call mcp:notes:find'), 'found\n');

    output('toolgate grants revoke --all');
    assert.equal(there('toolgate call mcp:notes:find').status, 1);
  });

  test('its login is sent', (t) => {
    const { there, output } = released(t);
    const call = `python3 notes.py 8123 2>/dev/null &
      until curl -so /dev/null localhost:8123; do sleep 0.02; done; toolgate call mcp:tracker:find`;
    assert.equal(output(call), 'found\n');

    output('toolgate login tracker --logout');
    assert.notEqual(there(call).status, 0);
  });

  test('its hook line still blocks a denied read', (t) => {
    const { scratch, output } = released(t);
    const { hooks } = JSON.parse(scratch.read('../home/.claude/settings.json'));
    const call = { hook_event_name: 'PreToolUse', session_id: 's', cwd: '/mnt/project' };
    const read = { ...call, tool_name: 'Read', tool_input: { file_path: '.env' } };
    const answer = output(
      `echo '${JSON.stringify(read)}' | ${hooks.PreToolUse[0].hooks[0].command}`,
    );
    assert.equal(JSON.parse(answer).hookSpecificOutput.permissionDecision, 'deny');
  });

  for (const [when, first] of [
    ['as it is', ':'],
    ['after a new init', 'toolgate init --yes'],
  ]) {
    test(`its wiring is undone byte for byte, ${when}`, (t) => {
      const { scratch, there, output } = released(t);
      const difference = 'diff -r -x .local -x toolgate /mnt/before /mnt/home';
      assert.equal(there(difference).status, 1);

      output(`${first}; toolgate init --undo --yes; ${difference}`);
      assert.ok(!scratch.exists('toolgate.toml'));
    });
  }
});
