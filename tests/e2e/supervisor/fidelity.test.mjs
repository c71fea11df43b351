// A program that keeps to the rules cannot tell that a supervisor acts for it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import os from 'node:os';
import { describe, test } from 'node:test';

import { needsSandbox, noLandlock, unprivilegedUser } from '../support/machine.mjs';
import { guardedProject, inside, landlockFlags, outputOf } from '../support/sandbox.mjs';
import { fixture } from '../support/supervised.mjs';

// Root would have capabilities outside that it lacks inside.
const asUser = { skip: unprivilegedUser.skip };

// A tmpfs takes a user's attributes from Linux 6.6 on.
const lackedInTmpfs = os.release().localeCompare('6.6', 'en', { numeric: true }) < 0 ? 'xattr' : '';
// Where Landlock cannot judge a truncation, that tier refuses these two.
const lackedOnLandlock = noLandlock(3) ? 'truncate openat2' : '';

for (const [place, folder, flags, lacked] of [
  ['the project', 'in', [], ''],
  ['its own /tmp', '/tmp/in', [], lackedInTmpfs],
  ['a new folder on the landlock tier', 'in', landlockFlags, lackedOnLandlock],
]) {
  test(`random calls give the same results in ${place} as outside`, asUser, (t) => {
    const scratch = guardedProject(t, { user: unprivilegedUser });
    scratch.write('calls.py', scratch.read(fixture('random_calls.py')));
    const calls = `python3 ${scratch.path('calls.py')} 1 40 250 ${lacked}`;
    const line = (at) => `mkdir ${at}; cd ${at}; ${calls}`;

    const wanted = outputOf(scratch.execute(['sh', '-c', line('out')])).split('\n');
    const got = outputOf(inside(scratch, line(folder), { flags })).split('\n');
    const differences = wanted.flatMap((one, at) =>
      one === got[at] ? [] : [`${one} is ${got[at]}`],
    );
    assert.deepEqual(differences.slice(0, 20), []);
    assert.ok(new Set(wanted.map((one) => one.split(' ').slice(2).join())).size > 100);
  });
}

describe("CPython's suites agree inside and outside", asUser, () => {
  // In a user namespace, an id that is not the user's own gives EINVAL in place of EPERM.
  const known = {
    test_os: ['test_chown_without_permission'],
    test_shutil: [],
    test_tempfile: [],
    test_subprocess: ['test_user', 'test_group'],
  };

  function resultsOf(scratch, under, suite) {
    const words = [...under, 'env', `TMPDIR=${scratch.path('work')}`, '/usr/bin/python3'];
    words.push('-m', 'test', '--junit-xml', scratch.path('results.xml'), suite);
    const options = { ...scratch.spawnOptions('work'), detached: true, timeout: 200_000 };
    spawnSync(words[0], words.slice(1), options);
    const cases = scratch.read('results.xml').split('<testcase name="').slice(1);
    scratch.remove('results.xml');
    const outcomeOf = (text) => /<(skipped|failure|error)/.exec(text)?.[1] ?? 'passed';
    return new Map(cases.map((text) => [text.slice(0, text.indexOf('"')), outcomeOf(text)]));
  }

  for (const [suite, differing] of Object.entries(known)) {
    test(suite, (t) => {
      const scratch = guardedProject(t, { user: unprivilegedUser });
      scratch.makeFolder('work');
      const wanted = resultsOf(scratch, [], suite);
      const got = resultsOf(scratch, [scratch.binary, 'run', '--'], suite);

      const differs = [...wanted].filter(([name, outcome]) => got.get(name) !== outcome);
      const isUnknown = ([name]) => !differing.some((end) => name.endsWith(end));
      assert.deepEqual(differs.filter(isUnknown).map(([name]) => [name, got.get(name)]), []);
      assert.ok([...got.values()].filter((outcome) => outcome === 'passed').length > 80);
      t.diagnostic(`${wanted.size} cases, of which ${differs.length} differ`);
    });
  }
});

describe('under a supervisor', needsSandbox, () => {
  test('a writer waits for the reader of a FIFO, and a signal ends the wait', (t) => {
    const scratch = guardedProject(t);
    const line = `mkfifo pipe; (sleep 0.2; cat pipe) & echo through >pipe; wait
      python3 -c "import signal; signal.signal(14, lambda *_: exit(7)); signal.alarm(1)
open('pipe', 'w')"; echo $?`;
    assert.equal(outputOf(inside(scratch, line)), 'through\n7\n');
  });

  test('a program that is not dumpable still makes files', (t) => {
    const scratch = guardedProject(t, { user: unprivilegedUser });
    const script = `import ctypes, os; src = os.open('src', 0); ctypes.CDLL(None).prctl(4, 0)
os.mkdir('a'); os.mkdir('b', dir_fd=src)`;
    outputOf(inside(scratch, `python3 -c "${script}"`));
    assert.ok(scratch.exists('a') && scratch.exists('src/b'));
  });

  test('a file that it was given for reading cannot be opened anew for writing', (t) => {
    const scratch = guardedProject(t);
    const before = scratch.read('../outside/notes.txt');
    const run = `${scratch.binary} run -- sh -c 'cat; echo x >/dev/stdin; echo y >>/dev/stdout'`;
    scratch.execute(['sh', '-c', `${run} <../outside/notes.txt >>../outside/log`]);
    assert.equal(scratch.read('../outside/notes.txt'), before);
    assert.equal(scratch.read('../outside/log'), `${before}y\n`);
  });
});
