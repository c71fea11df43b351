// Everyday work under `run`: a sandbox that breaks it gets turned off.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { users } from '../support/machine.mjs';
import { guardedProject, inside, outputOf, outside, secret } from '../support/sandbox.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

const manifest = JSON.stringify({
  name: 'sample',
  version: '1.0.0',
  files: ['src'],
  scripts: { build: 'node build.js' },
});

// `line` prints `prints`, and leaves the file `makes` in the project.
const tasks = {
  'npm pack': {
    needs: 'npm',
    files: { 'package.json': manifest },
    line: 'npm pack --offline --no-update-notifier --silent',
    prints: 'sample-1.0.0.tgz\n',
    makes: 'sample-1.0.0.tgz',
  },
  'an npm script that spawns': {
    needs: 'npm',
    files: {
      'package.json': manifest,
      'build.js': `process.stdout.write(require('child_process').execSync('echo ok | tee built'));`,
    },
    line: 'npm run --offline --no-update-notifier --silent build',
    prints: 'ok\n',
    makes: 'built',
  },
  'compiling and running C': {
    needs: 'cc',
    files: { 'main.c': '#include <stdio.h>\nint main(void) { puts("compiled"); }\n' },
    line: 'cc main.c -o main && ./main',
    prints: 'compiled\n',
    makes: 'main',
  },
  mktemp: {
    needs: 'mktemp',
    line: 'file=$(mktemp) && folder=$(mktemp -d) && echo kept >$file && mv $file $folder/a &&' +
      'cat $folder/a',
    prints: 'kept\n',
  },
  "Python's asyncio.to_thread": {
    needs: 'python3',
    line: `python3 -c 'import asyncio; print(asyncio.run(asyncio.to_thread(sum, [1, 2])))'`,
    prints: '3\n',
  },
  "Python's multiprocessing.Manager": {
    needs: 'python3',
    files: {
      'share.py': `import multiprocessing
if __name__ == "__main__":
    with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
        shared = manager.list()
        pool.map(shared.append, [1, 2])
        print(sorted(shared))`,
    },
    line: 'python3 share.py',
    prints: '[1, 2]\n',
  },
  'a test server on loopback': {
    needs: 'node',
    files: {
      'serve.js': `const http = require('http');
        const server = http.createServer((request, response) => response.end('served\\n'));
        server.listen(0, 'localhost', () => {
          http.get({ host: 'localhost', port: server.address().port, agent: false }, (response) => {
            response.on('end', () => server.close()).pipe(process.stdout);
          });
        });`,
    },
    line: 'node serve.js',
    prints: 'served\n',
  },
  'the standard devices': {
    needs: 'bash',
    line: `bash -c 'cat <(head -c 4 /dev/urandom | wc -c) /dev/null | cat /dev/stdin'`,
    prints: '4\n',
  },
};

// Each returns the folder to work in.
const checkouts = {
  'a repository': () => '.',
  'a linked worktree'(scratch) {
    scratch.git(['worktree', 'add', '../linked']);
    scratch.write('../linked/.env', secret);
    return '../linked';
  },
};

for (const user of users) {
  describe(`as ${user.name}`, { skip: user.skip }, () => {
    for (const [title, { needs, files = {}, line, prints, makes }] of Object.entries(tasks)) {
      test(title, (t) => {
        const scratch = guardedProject(t, { user });
        if (outside(scratch, `command -v ${needs}`).status !== 0) {
          return t.skip(`this user can reach no ${needs} on PATH`);
        }
        for (const [file, content] of Object.entries(files)) scratch.write(file, content);

        assert.equal(outputOf(inside(scratch, line)), prints);
        const ownerOf = (file) => fs.statSync(scratch.path(file)).uid;
        if (makes) assert.equal(ownerOf(makes), ownerOf('.'));
      });
    }

    for (const [kind, checkOut] of Object.entries(checkouts)) {
      test(`git status, add, commit and stash beside a denied .env, in ${kind}`, (t) => {
        const scratch = guardedProject(t, { user });
        const cwd = checkOut(scratch);
        const run = (line) => outputOf(inside(scratch, line, { cwd }));
        const git = (...args) => scratch.git(args, { cwd });
        scratch.write(`${cwd}/src/notes.txt`, 'second\n');
        scratch.write(`${cwd}/added.txt`, 'new\n');

        assert.equal(run('git status --porcelain'), ' M src/notes.txt\n?? added.txt\n');
        run('git stash -u');
        assert.equal(git('status', '--porcelain'), '?? .env\n');
        run('git stash pop && git add -A && git commit --message=Inside');
        assert.equal(
          git('show', '--name-only', '--format=%s by %an <%ae>'),
          'Inside by Ada Decoy <ada@example.test>\n\nadded.txt\nsrc/notes.txt\n',
        );
        assert.equal(scratch.read(`${cwd}/.env`), secret);
      });
    }

    test('nothing new shows in the project, inside or outside, during or after', async (t) => {
      const scratch = guardedProject(t, { user });
      const listing = 'find . | sort';
      const before = outputOf(outside(scratch, listing));
      const line = `git status --porcelain; ${listing}; echo waiting; read -r _`;
      const child = scratch.start(['run', '--', 'sh', '-c', line]);
      let seenInside = '';
      child.stdout.on('data', (chunk) => (seenInside += chunk));
      await until('the command', () => seenInside.endsWith('waiting\n') || child.exitCode);

      assert.equal(seenInside, `${before}waiting\n`);
      assert.equal(outputOf(outside(scratch, listing)), before);
      child.stdin.end('\n');
      assert.deepEqual(await once(child, 'exit'), [0, null]);
      assert.equal(outputOf(outside(scratch, listing)), before);
      assert.equal(scratch.git(['status', '--porcelain']), '?? .env\n');
    });

    test('git init and git clone', (t) => {
      const scratch = guardedProject(t, { user });
      outputOf(inside(scratch, 'git clone . copy && git init fresh'));
      outputOf(inside(scratch, 'git -C fresh commit --allow-empty --message=Fresh'));

      assert.equal(scratch.git(['log', '--format=%s'], { cwd: 'fresh' }), 'Fresh\n');
      assert.equal(scratch.git(['log', '--format=%s'], { cwd: 'copy' }), 'Start\n');
    });

    test("what one run caches in its home, that project's next run finds", (t) => {
      const scratch = guardedProject(t, { user });
      outputOf(inside(scratch, 'mkdir -p ~/.cache && echo warm >~/.cache/entry'));

      assert.equal(outputOf(inside(scratch, 'cat ~/.cache/entry')), 'warm\n');
      assert.ok(!scratch.exists('../home/.cache/entry'));
      assert.equal(inside(scratch, 'cat ~/.cache/entry', { cwd: '../outside' }).stdout, '');
    });

    test('an interactive shell, with job control of its own', async (t) => {
      const scratch = guardedProject(t, { user });
      scratch.write('wait.sh', 'echo waiting; exec sleep 60');
      const terminal = new Terminal(scratch, ['run', '--', 'env', 'PS1=inner> ', 'bash', '--norc']);
      await terminal.untilShown(/inner>/);
      terminal.type('sh wait.sh');
      await terminal.untilShown(/waiting/);
      terminal.press('C-z');
      await terminal.untilShown(/Stopped.*inner>/s);
      terminal.type('kill -KILL %1; wait; tty && cat src/notes.txt .env >/dev/tty; exit 7');

      await terminal.untilShown(/^first$/m);
      assert.equal(await terminal.exitStatus(), 7);
      assert.doesNotMatch(terminal.screen(), new RegExp(`no job control|${secret}`));
    });
  });
}
