// Debuggers reach a command's own processes and no other; and the devices of a graphics card.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { textOf } from '../support/agent.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import {
  guardedProject,
  inside,
  landlockFlags,
  outputOf,
  outside,
  seccompLosses,
  secret,
} from '../support/sandbox.mjs';
import { startSupervised } from '../support/supervised.mjs';

const leaking = `#include <stdlib.h>
int main(void) {
  int answer = 42;
  void *volatile lost = malloc(7);
  lost = 0;
  return answer - 42;
}`;
const attach = (process) => `timeout 1 strace -o /dev/null -p ${process}`;

for (const user of users) {
  describe(`for ${user.name}, in the sandbox`, { skip: user.skip }, () => {
    test('gdb, strace and the leak checker work', (t) => {
      const scratch = guardedProject(t, { user });
      scratch.write('src/a.c', leaking);
      outputOf(inside(scratch, 'cc -g src/a.c -o a && cc -fsanitize=leak src/a.c -o checked'));

      const gdb = "gdb -nx -batch -ex 'break main' -ex run -ex next -ex 'print answer' ./a";
      assert.match(outputOf(inside(scratch, gdb)), /\$1 = 42/);
      assert.match(inside(scratch, 'strace -f sh -c "touch made"').stderr, /openat\(.*"made"/);
      assert.match(inside(scratch, './checked').stderr, /Direct leak of 7 byte/);
    });

    test('a traced program gains nothing', (t) => {
      const scratch = guardedProject(t, { user, policy: ['delete.deny = "src/notes.txt"'] });
      const line = 'strace -f -e unlinkat,read sh -c "cat .env; rm src/notes.txt"';
      const { stdout, stderr } = inside(scratch, line);

      assert.match(stderr, /unlinkat\([^]*EACCES/);
      assert.ok(!(stdout + stderr).includes(secret) && scratch.exists('src/notes.txt'));
    });

    for (const [tier, flags] of Object.entries({ full: [], landlock: landlockFlags })) {
      test(`the keeper cannot be traced on the ${tier} tier`, (t) => {
        const scratch = guardedProject(t, { user });
        assert.match(inside(scratch, 'strace true', { flags }).stderr, /exited with 0/);
        assert.match(inside(scratch, attach('$PPID'), { flags }).stderr, /not permitted/);
      });
    }
  });
}

describe('tracing', needsSandbox, () => {
  test("does not reach a process of the user's, with no namespace to hide it", (t) => {
    const scratch = guardedProject(t);
    // It lets anyone trace it, so that only the sandbox stands in the way.
    const sleeper = 'import ctypes, time; ctypes.CDLL(None).prctl(0x59616d61, -1); time.sleep(60)';
    const id = outputOf(outside(scratch, `python3 -c '${sleeper}' >&- 2>&- & echo $!`)).trim();
    const seccompFlags = ['--level', 'compat', '--tier', 'seccomp', '--allow-degraded'];

    for (const flags of [landlockFlags, [...seccompFlags, seccompLosses]])
      assert.match(inside(scratch, attach(id), { flags }).stderr, /not permitted/);
    assert.match(outside(scratch, attach(id)).stderr, /attached/);
  });
});

describe('a browser that misses its own sandbox', needsSandbox, () => {
  test('is told how to do without', async (t) => {
    const { script } = await startSupervised(t);
    assert.match(textOf(await script('echo No usable sandbox! >&2; exit 1')), /--no-sandbox/);
  });
});

describe('sandbox.gpu', needsSandbox, () => {
  // A /dev of its own, in which /dev/zero stands in for two nodes of a card.
  const withCard = `mount -t tmpfs none "$0" && mkdir "$0/dri" "$0/pts" "$0/shm" &&
    for node in null zero full random urandom tty; do
      touch "$0/$node" && mount --bind /dev/$node "$0/$node"
    done &&
    for node in renderD128 card0; do
      touch "$0/dri/$node" && mount --bind /dev/zero "$0/dri/$node"
    done && mount --rbind "$0" /dev && exec "$@"`;

  test('opens the devices that compute, and only with that setting', (t) => {
    const scratch = guardedProject(t);
    scratch.makeFolder('../dev');
    const under = ['unshare', '-rm', 'sh', '-c', withCard, scratch.path('../dev')];
    const line = 'for node in renderD128 card0; do head -c1 <>/dev/dri/$node | wc -c; done';

    assert.equal(inside(scratch, line, { under }).stdout, '0\n0\n');
    scratch.writeUserPolicy('sandbox.gpu = true');
    assert.equal(inside(scratch, line, { under }).stdout, '1\n0\n');
  });
});
