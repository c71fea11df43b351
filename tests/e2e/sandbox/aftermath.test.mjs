// What a sandbox leaves behind must not mislead the gate, which runs outside.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { needsSandbox, users } from '../support/machine.mjs';
import { guardedProject, inside, outputOf, outside, secret } from '../support/sandbox.mjs';

const staged = { flags: ['--stage'] };

describe('after a run', needsSandbox, () => {
  test('the gate does not run a git that the sandbox put on the PATH', (t) => {
    const scratch = guardedProject(t);
    scratch.env.PATH = `${scratch.path('bin')}:${scratch.env.PATH}`;
    const plant = `printf '#!/bin/sh\\ntouch ${scratch.path('ran')}' >bin/git; chmod +x bin/git`;

    outputOf(inside(scratch, `git init -q new; mkdir bin; ${plant}`));
    assert.ok(!scratch.exists('ran'));
    outside(scratch, 'git');
    assert.ok(scratch.exists('ran'));
  });

  test('a new repository keeps its remotes, and gets nothing that git would run', (t) => {
    const scratch = guardedProject(t);
    const settings = 'git remote add origin ../a; git config core.fsmonitor ./evil';

    inside(scratch, `git init -q new; cd new; ${settings}`);
    assert.match(scratch.read('new/.git/config'), /origin/);
    assert.doesNotMatch(scratch.read('new/.git/config'), /evil/);
  });

  test('a repository made in a subfolder is still under the denies', (t) => {
    const scratch = guardedProject(t);
    scratch.write('src/.env', secret);

    outputOf(inside(scratch, 'git init -q src'));
    assert.equal(inside(scratch, 'cat .env notes.txt', { cwd: 'src' }).stdout, 'first\n');
  });

  test('a staged file that the policy denies is never applied', (t) => {
    const scratch = guardedProject(t, { policy: ['write.deny = ["*.lock"]'] });

    outputOf(inside(scratch, 'echo x >a.lock; echo x >a.txt', staged));
    scratch.output(['changes', 'apply']);
    assert.deepEqual([scratch.exists('a.lock'), scratch.exists('a.txt')], [false, true]);
  });

  test('a staged file that was only touched does not clash with a later edit', (t) => {
    const scratch = guardedProject(t);

    outputOf(inside(scratch, 'touch src/notes.txt; git status; mkdir -m 555 new', staged));
    scratch.write('src/notes.txt', 'mine');
    scratch.git(['status']);
    scratch.output(['changes', 'apply']);
    assert.equal(scratch.read('src/notes.txt'), 'mine');
    assert.equal(fs.statSync(scratch.path('new')).mode & 0o777, 0o555);
  });

  test('a folder that was made unreadable hides no protected file', (t) => {
    const scratch = guardedProject(t, { user: users.at(-1) });

    outputOf(inside(scratch, 'mkdir d; echo {} >d/.mcp.json; touch d/kept; chmod 100 d'));
    assert.deepEqual([scratch.exists('d/.mcp.json'), scratch.exists('d/kept')], [false, true]);
  });
});
