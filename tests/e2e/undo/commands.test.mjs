// Whatever a command did to the project, and by whichever route, one undo takes it back.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { needsSandbox, users } from '../support/machine.mjs';
import { UndoScratch } from '../support/undo.mjs';

function workInProgress(t, user) {
  const scratch = new UndoScratch(t, user);
  const setUp = `
    mkdir -p src/deep src/empty lib vendor/left && echo 'int  a ;' >src/a.c
    echo 'int  b ;' >src/deep/b.c && echo true >src/run.sh && chmod 750 src/run.sh src/deep
    ln -s a.c src/link && ln src/a.c src/twin.c && echo gone >lib/old.c
    printf 'out\\n*.db\\nnode_modules\\n' >.gitignore
    echo '{"name":"left","version":"1.0.0"}' >vendor/left/package.json
    echo '{"name":"app","version":"1.0.0"}' >package.json
    git add -A && git -c user.name=T -c user.email=a@example.test commit -qm Begin
    echo '// staged' >>src/deep/b.c && git add src && echo '// unsaved' >>src/deep/b.c
    rm lib/old.c && echo notes >notes.txt && mkdir -p out/sealed node_modules/stale
    head -c 300000 /dev/urandom >out/sealed/blob && chmod 555 out/sealed && mkfifo out/pipe
    echo stale >node_modules/stale/index.js && head -c 65536 /dev/urandom >data.db`;
  assert.equal(scratch.execute(['bash', '-ec', setUp]).stderr, '');
  return scratch;
}

const python = (code) => `python3 -c "import ctypes, mmap, os; ${code}"`;
const lines = [
  'rm -rf src',
  'git reset --hard',
  'chmod -R u+w out && git clean -fdx',
  'git checkout .',
  'git add -A && git -c user.name=T -c user.email=a@example.test commit -m More && git gc -q',
  'chmod -R u+w .git && rm -rf .git/objects .git/refs',
  "find src -type f | xargs sed -i 's/int/long/'",
  'python3 -m json.tool package.json formatted && cat formatted >package.json && rm formatted',
  'npm install --offline --no-audit --install-links --cache /tmp/npm ./vendor/left',
  python("os.truncate('data.db', 10)"),
  python("m = mmap.mmap(os.open('data.db', os.O_RDWR), 0); m[:4] = b'oops'"),
  python("ctypes.CDLL(None).renameat2(-100, b'src', -100, b'vendor', 2)"),
  'mv notes.txt data.db && mv src moved && echo more >>moved/deep/b.c',
  'ln notes.txt alias && echo changed >alias && rm alias',
  'echo changed >src/twin.c',
  'echo changed >src/twin.c && rm src/twin.c',
  'exec 3<>notes.txt && rm notes.txt && echo overwritten >&3',
  'cp -p notes.txt /tmp/was && echo NOTES >notes.txt && touch -r /tmp/was notes.txt',
  'rm -r src/deep && echo file >src/deep && rm notes.txt && mkdir -p notes.txt/in',
  'chmod -R go-rwx src && chmod 444 data.db',
];

for (const user of users) {
  describe(`as ${user.name}`, { skip: user.skip }, () => {
    for (const line of lines) {
      test(`undo takes back: ${line}`, async (t) => {
        const scratch = workInProgress(t, user);
        const gitSays = () => [['status', '--short'], ['fsck']].map((words) => scratch.git(words));
        const said = gitSays();

        await scratch.assertUndone(() => {
          scratch.shell(line);
          scratch.execute(['git', 'status']); // As an editor would.
        });

        assert.deepEqual(gitSays(), said);
        const inode = (file) => fs.statSync(scratch.path(file)).ino;
        assert.equal(inode('src/a.c'), inode('src/twin.c'));
      });
    }
  });
}

describe('a command', needsSandbox, () => {
  test('that changes nothing is no step, though git notes times', (t) => {
    const scratch = workInProgress(t);
    scratch.execute(['touch', '-d', 'yesterday', 'package.json']);
    scratch.shell('git status; echo x >brief; rm brief; : >>data.db; rmdir src || true');
    assert.deepEqual(scratch.steps(), []);
  });

  test('that goes on after a refused deletion says that undo takes the rest back', async (t) => {
    const scratch = new UndoScratch(t);
    const remove = (target) => scratch.run(['run', '--', 'rm', '-rf', target]).stderr;

    const alone = remove('.git/config');
    assert.match(alone, /refused an act/);
    assert.doesNotMatch(alone, /toolgate undo/);
    await scratch.assertUndone(() =>
      assert.match(remove('.git'), /refused an act[^]*toolgate undo/),
    );
  });

  test('names undo too when its other changes come long after the refusal', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('.env', 'API_KEY=decoy-4f9c2e71\n');
    scratch.write('slow.sh', 'rm -f .git/config; sleep 1; echo x >made');

    assert.match(scratch.run(['run', '--', 'sh', 'slow.sh']).stderr, /refused[^]*toolgate undo/);
  });

  test('has its approved write outside the project undone', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('../outside/note', 'mine');
    scratch.writeUserPolicy(`write.allow = "${scratch.root}/outside"`);
    scratch.shell('echo theirs >../outside/note');
    scratch.undo();
    assert.equal(scratch.read('../outside/note'), 'mine');
  });

  test('can neither undo nor reach the steps', (t) => {
    const scratch = new UndoScratch(t);
    scratch.write('a', 'kept-text');
    scratch.shell('rm a');
    const tries = `${scratch.binary} undo --yes; grep -r kept-text ${scratch.state}; true`;
    assert.doesNotMatch(scratch.shell(`${tries}; rm -rf ${scratch.state}`), /kept-text/);
    assert.ok(!scratch.exists('a'));
    assert.equal(scratch.run(['check', '--exec', 'toolgate undo --yes']).status, 1);
    scratch.undo();
    assert.equal(scratch.read('a'), 'kept-text');
  });
});
