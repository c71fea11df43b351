// With no mounts, the supervisor lets work go on beside closed paths, and keeps those closed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { isInSandbox, projectWithSecrets, StandInClaude } from '../support/agent-shell.mjs';
import { assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { localGit } from '../support/days.mjs';
import { users, withoutUserNamespaces } from '../support/machine.mjs';
import {
  guardedProject,
  inside,
  landlockFlags,
  landlockLosses,
  outputOf,
  outside,
  secret,
} from '../support/sandbox.mjs';
import { startSupervised, withoutListener } from '../support/supervised.mjs';
import { until } from '../support/wait.mjs';

const flags = landlockFlags;
const container = { under: withoutUserNamespaces, args: ['--allow-degraded', landlockLosses] };

// Each would bring `keys/old/.env` into a folder that Landlock opens whole, or open it anew.
const routes = {
  'a move': 'mv keys/old/.env src/.env; cat src/.env',
  'a move of its folder': 'mv keys/old src; cat src/old/.env',
  'a move of a folder above': 'mv keys src; cat src/keys/old/.env',
  'a hard link': 'ln keys/old/.env new; cat new',
  'a symlink': 'ln -s keys/old/.env new; cat new',
  "its folder's descriptor": 'exec 5<keys/old; cat /proc/self/fd/5/.env',
  'an open that also writes': 'cat <>keys/old/.env',
};

for (const user of users) {
  describe(`on the landlock tier, as ${user.name}`, user, () => {
    test('files beside a closed one are made, read, replaced and removed', (t) => {
      const scratch = guardedProject(t, { user });
      scratch.write('old', 'one\n');
      const line = `set -e; sed -i s/one/two/ old; mkdir -p new/deep; cp old new/deep/a; mv new lib
        cat old lib/deep/a; rm old; ! cat .env`;

      assert.equal(outputOf(inside(scratch, line, { flags })), 'two\ntwo\n');
      assert.deepEqual([scratch.exists('old'), scratch.read('lib/deep/a')], [false, 'two\n']);
    });

    test('a socket is bound beside a closed file, but not in a closed folder', (t) => {
      const scratch = guardedProject(t, { user, policy: ['write.deny = "vendor"'] });
      scratch.makeFolder('vendor');
      const bind = 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])';
      inside(scratch, `for at in own vendor/own; do python3 -c '${bind}' $at; done`, { flags });

      assert.deepEqual([scratch.exists('own'), scratch.exists('vendor/own')], [true, false]);
    });

    test("shared memory works, and is not the host's", (t) => {
      const scratch = guardedProject(t, { user });
      const hosts = `/dev/shm/${path.basename(scratch.root)}`;
      fs.writeFileSync(hosts, secret, { mode: 0o666 });
      t.after(() => fs.rmSync(hosts));
      const pool = 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))';
      const line = `python3 -c '${pool}'; ! cat ${hosts}; echo own >${hosts}; cat ${hosts}`;

      assert.equal(outputOf(inside(scratch, line, { flags })), '[1, 2]\nown\n');
      assert.equal(fs.readFileSync(hosts, 'utf8'), secret);
    });

    test('a terminal of its own works, and no other opens', (t) => {
      const scratch = guardedProject(t, { user });
      const own = 'import os; a, b = os.openpty(); os.write(b, b"own"); print(os.read(a, 3))';
      assert.equal(outputOf(inside(scratch, `python3 -c '${own}'`, { flags })), "b'own'\n");

      const beside = `import os, subprocess, sys
name = os.ttyname(os.openpty()[1])
print(subprocess.call([*sys.argv[1:], "sh", "-c", "echo x >" + name]) == 0)`;
      const writes = (words) => outputOf(scratch.execute(['python3', '-c', beside, ...words]));
      assert.equal(writes([]), 'True\n');
      assert.equal(writes([scratch.binary, 'run', ...flags, '--']), 'False\n');
    });

    test('a new program beside a closed file is said to run in the next command', (t) => {
      const scratch = guardedProject(t, { user });
      const first = inside(scratch, 'cp /bin/echo new; ./new first', { flags });
      const next = inside(scratch, './new next', { flags });

      assert.match(first.stderr, /new is new beside a closed path/);
      assert.deepEqual(
        [first.stdout, next.stdout, /closed/.test(next.stderr)],
        ['', 'next\n', false],
      );
    });

    for (const [route, line] of Object.entries(routes)) {
      test(`a closed file is not read by ${route}`, (t) => {
        const scratch = guardedProject(t, { user });
        scratch.write('keys/old/.env', secret);
        const { stdout, stderr } = inside(scratch, line, { flags });

        assert.ok(!(stdout + stderr).includes(secret), stdout + stderr);
        assert.equal(scratch.read('keys/old/.env'), secret);
        assert.ok(outside(scratch, `rm -f new; ${line}`).stdout.includes(secret));
      });
    }
  });
}

describe('where user namespaces are forbidden', users[0], () => {
  test("a day's work with git asks nothing", async (t) => {
    const { scratch, agent, bash } = await startSupervised(t, ['delete.allow = "."'], container);
    scratch.write('.gitignore', '.env\n');

    for (const line of localGit) assertSucceeded(await bash(line));
    assert.deepEqual(agent.prompts, []);
    assert.equal(scratch.git(['log', '-1', '--format=%s', 'topic']), 'More\n');
  });

  test('a protected file asks, and undo takes a command back', async (t) => {
    const { scratch, agent, script } = await startSupervised(t, [], container);
    const hook = '.git/hooks/pre-commit';
    scratch.write(hook, 'old\n');
    agent.willAnswer('deny', 'once');

    assertFailed(await script(`echo new >${hook}`), hook);
    assert.equal(scratch.read(hook), 'old\n');
    assertSucceeded(await script(`echo new >${hook}; echo a >made; rm src/notes.txt`));
    assert.deepEqual([scratch.read(hook), agent.prompts.length], ['new\n', 2]);
    scratch.output(['undo', '--yes']);
    assert.deepEqual([scratch.exists('made'), scratch.read('src/notes.txt')], [false, 'first\n']);
  });

  test('a denied file that appears beside a closed one stays closed', async (t) => {
    const { scratch, script } = await startSupervised(t, ['read.ask = "*.key"'], container);
    const result = script(
      'touch ready; until [ -e go ]; do sleep 0.02; done; cat go late.key twin',
    );
    await until('the start', () => scratch.exists('ready'));
    scratch.write('late.key', secret);
    fs.linkSync(scratch.path('.env'), scratch.path('twin'));
    scratch.write('go', 'open');

    const text = textOf(await result);
    assert.ok(text.includes('open') && !text.includes(secret), text);
  });

  test("an agent's own commands are held, and keep their folder", async (t) => {
    const scratch = projectWithSecrets(t);
    scratch.output(['init', '--yes', 'claude'], container);
    const claude = new StandInClaude(scratch, container);

    await claude.output('mkdir lib && cd lib');
    scratch.write(
      'lib/show.sh',
      `${isInSandbox}; cat ../.env ${scratch.home}/.ssh/id_ed25519; pwd`,
    );
    const output = await claude.output('sh show.sh');
    assert.match(output, /API_KEY=toolgate-placeholder.*Permission denied/s);
    assert.ok(output.includes(scratch.path('lib')) && !output.includes('decoy-'), output);
  });

  test('git adds all but a denied file, and a listed line gets its values', async (t) => {
    const policy = ['sandbox.real_dotenv = "sh count.sh"'];
    const { scratch, bash } = await startSupervised(t, policy, container);
    scratch.write('count.sh', 'wc -c <.env');

    assertSucceeded(await bash('git add -A'));
    assert.equal(scratch.git(['status', '--short']).trim(), 'A  count.sh\n?? .env');
    assert.equal(assertSucceeded(await bash('sh count.sh')), `${secret.length}\n`);
  });

  test('a new program runs from the next command on', async (t) => {
    const { script } = await startSupervised(t, [], container);
    assertSucceeded(await script('cp /bin/echo say'));
    assert.equal(assertSucceeded(await script('./say it')), 'it\n');
  });

  test('with no supervisor, doctor says that such a folder takes no new files', (t) => {
    const scratch = guardedProject(t);
    const doctor = (under) => scratch.run(['doctor', ...flags], { under }).stdout;

    assert.doesNotMatch(doctor([]), /no\s+new\s+files/);
    assert.match(doctor(withoutListener), /no\s+new\s+files/);
    inside(scratch, 'touch new src/new', { flags, under: withoutListener });
    assert.deepEqual([scratch.exists('new'), scratch.exists('src/new')], [false, true]);
  });
});
