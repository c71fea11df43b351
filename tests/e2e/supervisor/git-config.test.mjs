// A repository's configuration is judged by what changes in it, and names hooks and remotes.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { guardedProject } from '../support/sandbox.mjs';
import { startSupervised } from '../support/supervised.mjs';

const origin = 'https://git.example.test/a.git';
const setting = (scratch, key) => scratch.execute(['git', 'config', '--local', key]).stdout.trim();

describe('a setting that runs no program', () => {
  for (const user of users) {
    test(`needs no answer, for ${user.name}`, { skip: user.skip }, async (t) => {
      const { scratch, agent, bash } = await startSupervised(t, [], { user });
      const lines = [
        'git config user.name "Ada L" && git config pull.rebase true && git config color.ui auto',
        `git remote add origin ${origin} && git remote add fork git@git.example.test:me/a.git`,
        'git remote rename fork mine && git remote set-url mine ssh://git.example.test/b.git',
        'git update-ref refs/remotes/origin/main HEAD && git branch -u origin/main',
        'git branch -m trunk && git remote remove mine && git config --unset color.ui',
        'git sparse-checkout set src && git sparse-checkout disable',
      ];

      for (const line of lines) assertSucceeded(await bash(line));
      assert.deepEqual(agent.prompts, []);
      assert.deepEqual(
        ['user.name', 'branch.trunk.remote', 'remote.mine.url'].map((key) => setting(scratch, key)),
        ['Ada L', 'origin', ''],
      );
    });
  }
});

describe('any other setting asks with the diff', needsSandbox, () => {
  const settings = {
    'core.hooksPath': 'tools',
    'core.sshCommand': './evil',
    'core.pager': 'sh evil',
    'commit.template': '../secret',
    'alias.st': '!evil',
    'include.path': '../more',
    'filter.a.clean': 'evil',
    'credential.helper': 'evil',
    'url.ext::evil.insteadOf': 'https:',
    'remote.origin.uploadpack': 'evil',
    'remote.a.url': 'evil::x',
    'remote.b.url': 'evil://x',
    'remote.c.url': './folder',
    'remote.d.url': 'file:///srv/folder',
    'remote.origin.pushurl': '-oProxyCommand=evil:x',
    'branch.main.remote': 'folder',
    'submodule.a.update': '!evil',
    'log.a=b.c': 'unknown',
  };

  test('and is not saved if that is denied', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    scratch.git(['remote', 'add', 'origin', origin]);
    const before = scratch.read('.git/config');

    for (const [key, value] of Object.entries(settings)) {
      assertFailed(await script(`git config -- '${key}' '${value}'`), 'denied it');
      assert.ok(agent.prompts.pop().message.includes(` = ${value}`), key);
    }
    // The name would then stand for a folder, with hooks of its own.
    assertFailed(await script('git remote remove origin'), 'denied it');
    assert.equal(scratch.read('.git/config'), before);
    agent.willAnswer('once');
    assertSucceeded(await script('git config alias.st status'));
    assert.equal(setting(scratch, 'alias.st'), 'status');
  });
});

describe('the folder that core.hooksPath names', needsSandbox, () => {
  const verdict = (scratch, file) =>
    JSON.parse(scratch.run(['check', '--json', '--write', file]).stdout).verdict;

  test('is protected, wherever that is set', (t) => {
    const scratch = guardedProject(t, { policy: ['write.allow = "."'] });
    const files = ['one/pre-commit', 'two/pre-push', 'three/commit-msg', 'pre-commit', 'src/a'];
    const asking = () => files.filter((file) => verdict(scratch, file) === 'ask');
    assert.deepEqual(asking(), []);

    scratch.git(['config', 'core.hooksPath', './one/']);
    scratch.git(['config', '--global', 'core.hooksPath', scratch.path('two')]);
    scratch.write('shared.cfg', '﻿[Core]\r\n\tHOOKSPATH = "three" ; ours\r\n');
    scratch.git(['config', 'include.path', '../shared.cfg']);
    assert.deepEqual(asking(), files.slice(0, 3));
    scratch.git(['config', 'core.hooksPath', '.']);
    assert.deepEqual(asking(), files.slice(1, 4));
    scratch.write('../home/more.cfg', '[core]\nhooksPath = one\n');
    scratch.git(['config', '--global', '--unset', 'core.hooksPath']);
    scratch.git(['config', '--global', 'include.path', '~/more.cfg']);
    assert.ok(asking().includes(files[0]));
  });

  test('is protected from the next command on', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    assertSucceeded(await script('mkdir tools; echo one >tools/pre-commit'));
    agent.willAnswer('once');
    assertSucceeded(await script('git config core.hooksPath tools'));

    assertFailed(await script('echo two >tools/pre-commit'), 'protected');
    assert.equal(scratch.read('tools/pre-commit'), 'one\n');
  });
});

describe('a remote that is a folder outside', needsSandbox, () => {
  test('asks, and is then pushed to and fetched from', async (t) => {
    const { scratch, agent, bash } = await startSupervised(t);
    scratch.git(['init', '--bare', '../remote.git']);
    scratch.git(['remote', 'add', 'origin', '../remote.git']);
    const branches = () => scratch.git(['branch'], { cwd: '../remote.git' }).trim();

    assertFailed(await bash('git push -u origin main'), 'denied');
    assert.match(agent.prompts[0].message, /write \S*remote\.git/);
    assert.equal(branches(), '');
    agent.willAnswer('once', 'once');
    assertSucceeded(await bash('git push -u origin main'));
    assertSucceeded(await bash('git pull'));
    assert.deepEqual([branches(), setting(scratch, 'branch.main.remote')], ['main', 'origin']);
    assert.equal(agent.prompts.length, 3);
  });
});
