// git under a supervisor: its own files need no answer, and a checkout needs one.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { startSupervised } from '../support/supervised.mjs';

function commit(scratch, files) {
  for (const [file, text] of Object.entries(files)) {
    if (text === null) scratch.remove(file);
    else scratch.write(file, text);
  }
  scratch.git(['add', '--all', '--', ...Object.keys(files)]);
  scratch.git(['commit', '--message=Change']);
}

// The branch `theirs` changes, adds and removes protected files, and changes a plain one.
async function startWithBranch(t, policy) {
  const started = await startSupervised(t, policy);
  const { scratch } = started;
  commit(scratch, { '.mcp.json': 'old\n', '.husky/old': 'x\n', '.gitignore': '.env\nscripts\n' });
  scratch.git(['checkout', '-b', 'theirs']);
  commit(scratch, {
    '.mcp.json': 'brought\n',
    '.claude/settings.json': 'added\n',
    '.husky/old': null,
    'src/notes.txt': 'second\n',
  });
  scratch.git(['checkout', 'main']);
  return started;
}

const statusOf = (scratch) => scratch.git(['status', '--porcelain']);

describe('protected files that git brings', needsSandbox, () => {
  const lines = {
    checkout: 'git checkout theirs',
    pull: 'git pull --ff-only . theirs',
    merge: 'git commit -q --allow-empty -m Mine && git merge --no-edit theirs',
    rebase: 'touch mine && git add mine && git commit -qm Mine && git rebase theirs',
    reset: 'git reset --hard theirs',
  };
  for (const [name, line] of Object.entries(lines)) {
    test(`by a ${name} ask once, with the diff`, async (t) => {
      const { scratch, agent, bash } = await startWithBranch(t);
      agent.willAnswer('once');

      assert.doesNotMatch(assertSucceeded(await bash(line)), /^M\t|error|warning/m);
      assert.equal(agent.prompts.length, 1);
      assert.match(agent.prompts[0].message, /\+ added\n[^]*- x\n[^]*- old\n\s+\+ brought\n/);
      assert.equal(scratch.read('.mcp.json') + scratch.read('src/notes.txt'), 'brought\nsecond\n');
      assert.deepEqual([statusOf(scratch), scratch.exists('.husky')], ['', false]);
      scratch.git(['fsck']);
    });
  }

  test('stay as they were if that is denied, and the rest is checked out', async (t) => {
    const { scratch, bash } = await startWithBranch(t);

    assert.match(textOf(await bash('git checkout theirs')), /denied it/);
    assert.equal(scratch.read('.mcp.json') + scratch.read('src/notes.txt'), 'old\nsecond\n');
    assert.deepEqual([scratch.exists('.claude'), scratch.exists('.husky/old')], [false, true]);
    assert.match(statusOf(scratch), / M \.mcp\.json/);
  });

  test('ask once in a rebase that takes my own change out and puts it back', async (t) => {
    const { scratch, agent, bash } = await startWithBranch(t);
    commit(scratch, { '.envrc': 'one\n' });
    commit(scratch, { mine: '' });
    const held = agent.holdPrompt();

    const result = bash('git rebase theirs');
    const prompt = await held;
    setTimeout(() => prompt.answer('once'), 1100); // git compares whole seconds.
    assertSucceeded(await result);
    assert.deepEqual([scratch.read('.envrc'), statusOf(scratch)], ['one\n', '']);
    assert.equal(agent.prompts.length, 1);
  });

  test('ask once for a stash and its return', async (t) => {
    const { scratch, agent, bash } = await startWithBranch(t);
    scratch.write('.mcp.json', 'mine\n');
    agent.willAnswer('once');

    assert.match(assertSucceeded(await bash('git stash; cat .mcp.json; git stash pop')), /^old$/m);
    assert.deepEqual([scratch.read('.mcp.json'), agent.prompts.length], ['mine\n', 1]);
  });

  test('stay in their stash if its return is denied', async (t) => {
    const { scratch, agent, bash } = await startWithBranch(t);
    scratch.write('.mcp.json', 'mine\n');
    scratch.git(['stash']);

    assertFailed(await bash('git stash pop'), 'denied it');
    assert.equal(scratch.read('.mcp.json'), 'old\n');
    agent.willAnswer('once');
    assertSucceeded(await bash('git stash pop'));
    assert.deepEqual([scratch.read('.mcp.json'), scratch.git(['stash', 'list'])], ['mine\n', '']);
  });

  test("may be the policy's copy in a worktree, which asks unless git removes it", async (t) => {
    const { scratch, agent, bash, script } = await startWithBranch(t, ['delete.allow = ["."]']);
    const trees = 'git worktree add -q one && git clone -q . two';
    agent.willAnswer('once', 'once');
    assertSucceeded(await bash(trees));
    assert.doesNotMatch(agent.prompts.map(({ message }) => message).join(), /toolgate\.toml/);
    scratch.write('package/toolgate.toml', '');

    assertFailed(await script('rm package/toolgate.toml'), 'no tool may change');
    assertFailed(await script('rm toolgate.toml'), 'no tool may change');
    assertFailed(await bash('rm -r one'), 'denied it');
    agent.willAnswer('once');
    assertSucceeded(await script('git worktree remove one'));
    // Which of them git reaches first is up to the file system.
    assert.match(agent.prompts.at(-1).message, /delete one\/(\.husky|\.mcp\.json)/);
    assertFailed(await script('rm two/toolgate.toml'), 'denied it');
    agent.willAnswer('once', 'once', 'once');
    assertSucceeded(await script('rm -rf two/.git two/toolgate.toml two'));
    assert.deepEqual([scratch.exists('one'), scratch.exists('two')], [false, false]);
  });

  test('may be the policy, whose new text then needs trust', async (t) => {
    const { scratch, agent, bash, script } = await startWithBranch(t);
    const policy = scratch.read('toolgate.toml');
    scratch.git(['worktree', 'add', '../looser']);
    scratch.write('../looser/toolgate.toml', `${policy}\nnet.allow = "a.test"\n`);
    scratch.git(['commit', '--all', '--message=Loosen'], { cwd: '../looser' });
    agent.willAnswer('once');

    assertFailed(await script('echo >>toolgate.toml'), 'no tool may change');
    assertSucceeded(await bash('git merge looser'));
    assert.match(agent.prompts[0].message, /\+ net\.allow/);
    assert.equal(statusOf(scratch), '');
    assert.equal(scratch.run(['check', '--net', 'https://a.test']).status, 3);
  });

  test('are never one that a rule denies', async (t) => {
    const { scratch, agent, bash } = await startWithBranch(t, ['write.deny = ".claude"']);
    agent.willAnswer('once');
    assert.match(textOf(await bash('git checkout theirs')), /toolgate\.toml:5/);
    assert.ok(!scratch.exists('.claude'));
  });
});

describe('git needs no answer', needsSandbox, () => {
  test('to replace a file that may not be deleted', async (t) => {
    const { scratch, agent, bash } = await startSupervised(t, ['delete.default = "deny"']);
    commit(scratch, { 'src/notes.txt': 'second\n' });
    assertSucceeded(await bash('git checkout -q HEAD~'));
    assert.deepEqual([scratch.read('src/notes.txt'), agent.prompts], ['first\n', []]);
  });

  test('to make, clone and remove repositories, worktrees and submodules', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);
    const line = `set -e; git init -q one; cd one; touch a; git add a; git commit -qm A
      git worktree add -q ../tree; git -C ../tree status -s; git clone -q . ../two
      git -c protocol.file.allow=always submodule -q add ../two inner; git -C inner log -1
      git worktree remove ../tree; cd ..; rm -rf two
      git branch -q --track next main; git branch -qm next later; git branch -qD later`;

    assertSucceeded(await script(line));
    assert.deepEqual([scratch.exists('one/inner/a'), agent.prompts], [true, []]);
  });

  test('but for a setting that runs a program, or a link to other settings', async (t) => {
    const { scratch, agent, script } = await startSupervised(t);

    assertFailed(await script('git init -q new; git -C new config core.fsmonitor ./evil'));
    assert.match(agent.prompts[0].message, /\+ \s*fsmonitor = \.\/evil/);
    await script('git init -q --separate-git-dir=elsewhere linked');
    assert.doesNotMatch(scratch.read('new/.git/config'), /evil/);
    assert.ok(!scratch.exists('linked/.git'));
  });
});
