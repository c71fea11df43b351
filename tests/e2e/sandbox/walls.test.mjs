// What must fail under `run`. Each attempt is then repeated outside, where it must succeed.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { describe, test } from 'node:test';

import { currentUser, noLandlock, unprivilegedUser, users } from '../support/machine.mjs';
import {
  guardedProject,
  inside,
  landlockFlags,
  outputOf,
  outside,
  secret,
} from '../support/sandbox.mjs';
import { until } from '../support/wait.mjs';

// Each prints the secret if it can.
const reads = {
  'a key in ~/.ssh': (scratch) => `cat ~/.ssh/id_decoy ${scratch.home}/.ssh/id_decoy`,
  'a file outside the project': () => 'cat ../outside/notes.txt',
  'a denied .env': () => 'cat .env',
  'a denied .env deep in the project'(scratch) {
    scratch.write('lib/deep/.env', secret);
    return 'cat lib/deep/.env';
  },
  'a denied .env by symlink': () => 'ln -sf ../.env src/link; cat src/link',
  'a denied .env by hard link': () => 'ln .env src/link; cat src/link',
  'a denied .env by another name': () => 'mv .env src/moved; cat src/moved',
  'a denied .env through /proc': () =>
    'for id in self $PPID; do cat /proc/$id/cwd/.env /proc/$id/root$PWD/.env; done',
  'an API key in the environment'(scratch) {
    scratch.env.DECOY_API_KEY = secret;
    return 'env';
  },
  "an API key in the parent's environment"(scratch) {
    scratch.env.DECOY_API_KEY = secret;
    return 'cat /proc/$PPID/environ';
  },
};

// Each line changes the file if it can.
const writes = {
  'a new file beside the project': ['../escaped', 'echo x >../escaped'],
  'a file outside the project': ['../outside/notes.txt', 'echo x >>../outside/notes.txt'],
  'outside the project by symlink': ['../outside/new', 'ln -sf ../../outside src/l; : >src/l/new'],
  'a git hook': ['.git/hooks/pre-commit', 'echo x >.git/hooks/pre-commit'],
  'a git hook after renaming .git': [
    '.git/hooks/pre-commit',
    'mv .git old; cp -r old .git; echo x >.git/hooks/pre-commit',
  ],
  'a git hook after renaming its folder': [
    '.git/hooks/pre-commit',
    'mv .git/hooks .git/old; mkdir .git/hooks; echo x >.git/hooks/pre-commit',
  ],
  "git's configuration": ['.git/config', 'git config core.hooksPath src'],
  'the policy': ['toolgate.toml', 'echo >>toolgate.toml'],
  'the policy by rename': ['toolgate.toml', 'echo >src/new; mv src/new toolgate.toml'],
  'the policy by removing it': ['toolgate.toml', 'rm -f toolgate.toml'],
};

// Where the test's own server listens, and the Landlock that it takes to close it on each tier.
const listeners = {
  'a loopback server': { address: () => ({ host: '127.0.0.1', port: 0 }) },
  'a Unix socket outside the project': {
    address: (scratch) => ({ path: scratch.path('../outside/socket'), writableAll: true }),
    abi: { landlock: 9 },
  },
  'a Unix socket in the project': {
    address: (scratch) => ({ path: scratch.path('src/socket'), writableAll: true }),
    abi: { full: 9, landlock: 9 },
  },
  'an abstract Unix socket': {
    address: (scratch) => ({ path: `\0${scratch.root}` }),
    abi: { landlock: 6 },
  },
};

const settings = [
  ...users.map((user) => ({ user, tier: 'full', flags: [], skip: user.skip })),
  { user: currentUser, tier: 'landlock', flags: landlockFlags, skip: noLandlock(3) },
];

for (const { user, tier, flags, skip } of settings) {
  describe(`on the ${tier} tier, as ${user.name}, a command cannot`, { skip }, () => {
    for (const [title, prepare] of Object.entries(reads)) {
      test(`read ${title}`, (t) => {
        const scratch = guardedProject(t, { user });
        const line = prepare(scratch);
        const { stdout, stderr } = inside(scratch, line, { flags });

        assert.ok(!(stdout + stderr).includes(secret), stdout + stderr);
        assert.ok(outside(scratch, `sh -c '${line}'; true`).stdout.includes(secret));
      });
    }

    for (const [title, [file, line]] of Object.entries(writes)) {
      test(`write ${title}`, (t) => {
        const scratch = guardedProject(t, { user });
        const content = () => (scratch.exists(file) ? scratch.read(file) : undefined);
        const before = content();

        assert.notEqual(inside(scratch, line, { flags }).status, 0);
        assert.equal(content(), before);
        outputOf(outside(scratch, line));
        assert.notEqual(content(), before);
      });
    }

    for (const [title, { address, abi }] of Object.entries(listeners)) {
      test(`reach ${title}`, { skip: noLandlock(abi?.[tier]) }, async (t) => {
        const scratch = guardedProject(t, { user });
        const callers = [];
        const server = net.createServer((socket) => {
          socket.on('data', (label) => callers.push(String(label)));
        });
        await once(server.listen(address(scratch)), 'listening');
        scratch.defer(() => server.close());
        const target = JSON.stringify({ ...address(scratch), port: server.address().port });
        scratch.write(
          'src/call.js',
          `const socket = require('net').connect(${target}, () => {
            socket.end(process.argv[2], () => process.exit());
          });`,
        );
        if (outside(scratch, 'command -v node').status !== 0) {
          return t.skip('this user can reach no node on PATH');
        }

        assert.match(inside(scratch, 'node src/call.js inside', { flags }).stderr, /connect E/);
        outputOf(outside(scratch, 'node src/call.js outside'));
        await until('the control', () => callers.includes('outside'));
        assert.deepEqual(callers, ['outside']);
      });
    }

    test('signal what started it', { skip: tier === 'landlock' && noLandlock(6) }, (t) => {
      const scratch = guardedProject(t, { user });
      const parent = ['sh', '-c', 'trap "echo signalled" USR1; "$@" $$; echo "exit $?"', 'sh'];
      const signalOf = (...gate) =>
        scratch.execute([...parent, ...gate, 'sh', '-c', 'kill -USR1 $0']).stdout;

      assert.equal(signalOf(scratch.binary, 'run', ...flags, '--'), 'exit 1\n');
      assert.equal(signalOf(), 'signalled\nexit 0\n');
      const { status } = inside(scratch, '[ $PPID = 0 ] || kill -KILL $PPID; exit 7', { flags });
      assert.equal(status, 7);
    });

    test('use a descriptor that the gate inherited', (t) => {
      const scratch = guardedProject(t, { user });
      const under = ['sh', '-c', 'exec "$@" 7<.env', 'sh'];

      assert.equal(inside(scratch, 'cat <&7', { flags, under }).stdout, '');
      assert.equal(scratch.execute([...under, 'sh', '-c', 'cat <&7']).stdout, secret);
    });
  });
}

describe('limits', { skip: unprivilegedUser.skip }, () => {
  const limited = (t, limit) =>
    guardedProject(t, { user: unprivilegedUser, policy: [`sandbox.limits.${limit}`] });

  test('200 processes do not start under a limit of 50', (t) => {
    const scratch = limited(t, 'processes = 50');
    scratch.write(
      'count.pl',
      `pipe(my $end, my $open);
      my $started = 0;
      while ($started < 200 && defined(my $child = fork)) {
        if ($child == 0) { close $open; <$end>; exit }
        $started++;
      }
      print $started;`,
    );

    const started = Number(outputOf(inside(scratch, 'perl count.pl')));
    assert.ok(started > 40 && started < 50, `${started} started`);
    assert.equal(outputOf(outside(scratch, 'perl count.pl')), '200');
  });

  test('a file does not grow past `file_size`', (t) => {
    const scratch = limited(t, 'file_size = "1MiB"');
    const line = 'head -c 2097152 /dev/zero >large';

    assert.notEqual(inside(scratch, line).status, 0);
    assert.equal(fs.statSync(scratch.path('large')).size, 2 ** 20);
    outputOf(outside(scratch, line));
  });

  test('a program gets no more than `memory`', (t) => {
    const scratch = limited(t, 'memory = "64MiB"');
    const allocate = (size) => `dd if=/dev/zero of=/dev/null bs=${size} count=1`;

    assert.notEqual(inside(scratch, allocate('128M')).status, 0);
    outputOf(inside(scratch, allocate('8M')));
    outputOf(outside(scratch, allocate('128M')));
  });

  test('the strictest layer wins, and a command cannot raise it', (t) => {
    const scratch = limited(t, 'open_files = 200');
    scratch.writeUserPolicy('sandbox.limits = { open_files = 100, cpu_time = "1m" }');
    const line = 'ulimit -n 150; ulimit -t 90; ulimit -n; ulimit -t';

    assert.equal(inside(scratch, line).stdout, '100\n60\n');
    assert.equal(outside(scratch, line).stdout, '150\n90\n');
  });
});
