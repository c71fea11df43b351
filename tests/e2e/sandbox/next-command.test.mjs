// A session builds its next command's sandbox while it is idle. That must never show.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { assertSucceeded, textOf } from '../support/agent.mjs';
import { users } from '../support/machine.mjs';
import { secret } from '../support/sandbox.mjs';
import { startSupervised } from '../support/supervised.mjs';
import { until } from '../support/wait.mjs';

// The process that waits for a command: a copy of the gate, with the supervisor's filter on it.
function spareOf(scratch) {
  const read = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  return fs.readdirSync('/proc').find((pid) => {
    try {
      const filters = (of) => Number(/^Seccomp_filters:\s*(\d+)/m.exec(read(of, 'status'))[1]);
      return (
        read(pid, 'comm').trim() === path.basename(scratch.binary) &&
        filters(pid) === filters('self') + 2 &&
        read(pid, 'mountinfo').includes(scratch.project)
      );
    } catch {
      return false; // It has ended, or is no process.
    }
  });
}

async function startIdle(t, user) {
  const session = await startSupervised(t, ['read.ask = "*.key"'], { user });
  session.scratch.write('old.key', secret);
  assertSucceeded(await session.bash('true'));
  return { ...session, spare: await until('the spare', () => spareOf(session.scratch)) };
}

for (const user of users) {
  describe(`as ${user.name}`, user, () => {
    test('the next command runs in it, with its own words and folder', async (t) => {
      const { scratch, bash, spare } = await startIdle(t, user);
      const namespace = fs.readlinkSync(`/proc/${spare}/ns/mnt`);
      const line = `readlink /proc/self/ns/mnt; pwd; echo '' "é" >made; cat made >/dev/stderr`;

      const text = assertSucceeded(await bash(line, { cwd: 'src' }));
      assert.equal(text, `${namespace}\n${scratch.path('src')}\n é\n`);
    });

    const changes = {
      'is new': (scratch) => scratch.write('src/new.key', secret),
      'was saved by rename': (scratch) => scratch.write('old.key', secret),
      'has its name back': (scratch) => {
        fs.linkSync(scratch.path('old.key'), scratch.path('../kept'));
        scratch.remove('old.key');
        fs.renameSync(scratch.path('../kept'), scratch.path('old.key'));
      },
      'a new rule closes': (scratch) => {
        scratch.write('src/notes.txt', secret);
        scratch.write('toolgate.local.toml', 'read.deny = "notes.txt"');
      },
    };
    for (const [which, change] of Object.entries(changes)) {
      test(`a closed file that ${which} meanwhile stays closed`, async (t) => {
        const { scratch, script } = await startIdle(t, user);
        change(scratch);

        const text = textOf(await script('echo ran; cat *.key src/*'));
        assert.ok(text.startsWith('ran\n') && !text.includes(secret), text);
      });
    }

    test('one that was killed is replaced', async (t) => {
      const { scratch, bash, spare } = await startIdle(t, user);
      process.kill(Number(spare), 'SIGKILL');
      await until('its end', () => !spareOf(scratch));

      assert.equal(assertSucceeded(await bash('echo ran')), 'ran\n');
    });
  });
}
