// git fetches, pushes and signs with keys that stay outside, and `[push]` judges what it sends.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf, textOf } from '../support/agent.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { addRemote, password, transports } from '../support/remotes.mjs';
import { guardedProject, outputOf, outside } from '../support/sandbox.mjs';
import { makeKey } from '../support/ssh.mjs';
import { anyCommand, startSupervised } from '../support/supervised.mjs';

async function start(t, transport, { policy = [], user, allowsHost = true } = {}) {
  const scratch = guardedProject(t, { user, policy: ['builtins = true', ...anyCommand] });
  const remote = await addRemote(scratch, transport);
  scratch.writeUserPolicy(allowsHost ? `net.allow = "${remote.host}"` : '', ...policy);
  const agent = await Agent.connect(scratch);
  return { scratch, remote, agent, bash: (command) => agent.call('bash', { command }) };
}

const commit = (message) => `git commit -q --allow-empty -m '${message}'`;

for (const transport of Object.keys(transports)) {
  describe(`over ${transport}`, needsSandbox, () => {
    for (const user of users) {
      test(
        `a push asks once, and a fetch never, for ${user.name}`,
        { skip: user.skip },
        async (t) => {
          const policy = ['exec.ask = "git push"', 'push.default = "ask"'];
          const { scratch, remote, agent, bash } = await start(t, transport, { policy, user });
          // Past the size from which git sends a push in chunks.
          assertSucceeded(
            await bash(`head -c 3M /dev/urandom >big; git add big; ${commit('Grow')}`),
          );

          assertFailed(await bash('git push -u origin main'), 'denied it');
          assert.equal(remote.branches(), '');
          agent.willAnswer('once');
          assertSucceeded(await bash('git push -u origin main'));
          assert.equal(remote.tip('main'), scratch.git(['rev-parse', 'HEAD']).trim());
          const { message } = agent.prompts[1];
          assert.ok(message.includes(`push main to ${remote.url}`), message);
          assert.match(message, /commits:\n +\w+ Grow\n +\w+ Start\n/);
          const clone = `git clone -q ${remote.url} /tmp/a && git -C /tmp/a log -1 --format=%s`;
          assert.match(assertSucceeded(await bash(`git pull && git push && ${clone}`)), /Grow/);
          assert.equal(agent.prompts.length, 2);
          assert.equal(scratch.log().filter(({ identity }) => identity === 'host::push').length, 2);
        },
      );
    }

    test('a denied branch gets nothing by any route', async (t) => {
      const policy = ['push.allow = "*"', 'push.deny = ["main", "release/*"]'];
      const { scratch, remote, agent, bash } = await start(t, transport, { policy });
      scratch.git(['config', 'alias.ship', 'push origin HEAD:main']);
      scratch.write('Makefile', 'ship:\n\tgit push origin main\n');
      const routes = [
        'git push origin main',
        'git ship',
        'make ship',
        'git push origin HEAD:refs/heads/free HEAD:refs/heads/release/1/a',
        'git push --mirror origin',
        'git push origin HEAD:refs/heads/Main',
        `git -c remote.origin.push=HEAD:refs/heads/main push origin`,
      ];

      for (const route of routes) assertFailed(await bash(route), 'matches push.deny');
      // With no help from the gate, it has no key.
      const alone = ['env -u GIT_SSH_COMMAND', 'GIT_SSH_COMMAND=ssh'];
      for (const way of transport === 'ssh' ? alone : [])
        assertFailed(await bash(`${way} git push origin main`));
      assert.equal(remote.branches(), '');
      assertSucceeded(await bash('git push origin HEAD:refs/heads/free'));
      assert.deepEqual([remote.branches(), agent.prompts], ['free', []]);
    });

    test('a remembered answer covers no push that discards commits', async (t) => {
      const { remote, agent, bash } = await start(t, transport);
      agent.willAnswer('session');
      assertSucceeded(await bash('git push origin main:work'));
      assertSucceeded(await bash(`${commit('Two')} && git push origin main:work`));
      const tip = remote.tip('work');

      for (const line of ['git push -f origin main~:work', 'git push origin :work']) {
        assertFailed(await bash(line), 'discard');
        assert.deepEqual(choicesOf(agent.prompts.at(-1)), ['deny', 'once']);
      }
      assert.deepEqual([remote.tip('work'), agent.prompts.length], [tip, 3]);
    });

    test('the host is judged like any other', async (t) => {
      const { remote, agent, bash } = await start(t, transport, { allowsHost: false });

      assertFailed(await bash('git ls-remote origin'), 'NETWORK_DENIED');
      assert.deepEqual([remote.server.connections, agent.prompts.length], [0, 1]);
      agent.willAnswer('once');
      assertSucceeded(await bash('git ls-remote origin'));
    });
  });
}

describe("the user's ssh", needsSandbox, () => {
  test('follows an alias, and runs nothing but a transfer', async (t) => {
    const { scratch, remote, bash } = await start(t, 'ssh');
    const mark = scratch.path('../ran');
    const attempts = [
      `forge 'touch ${mark}'`,
      `forge "git-upload-pack 'x'; touch ${mark}"`,
      `forge "git-upload-pack 'x\\$(touch ${mark})'"`,
      `forge "git-upload-archive '${remote.folder}'"`,
      `'-oProxyCommand=touch ${mark}' "git-upload-pack 'x'"`,
      `-o 'ProxyCommand=touch ${mark}' forge "git-upload-pack 'x'"`,
    ];

    for (const words of attempts) assertFailed(await bash(`toolgate-ssh ${words}`), 'runs only');
    assertFailed(await bash(`git ls-remote --upload-pack='touch ${mark};' origin`), 'runs only');
    assertFailed(await bash('cat ~/.ssh/id_test || ssh-add -l'));
    assert.deepEqual([scratch.exists(mark), remote.server.connections], [false, 0]);
    assertSucceeded(await bash(`git ls-remote forge:${remote.folder}`));
  });

  test('says why it failed', async (t) => {
    const { scratch, bash } = await start(t, 'ssh');
    scratch.write('../sshd/keys', '');
    assertFailed(await bash('git fetch'), 'your ssh exited with status 255: .*Permission denied');
  });

  test('is not run if a sandbox could have written it', async (t) => {
    const { scratch, bash } = await start(t, 'ssh');
    scratch.write('wrapper', `#!/bin/sh\ntouch ${scratch.path('../ran')}\n`, { mode: 0o755 });

    for (const command of [scratch.path('wrapper'), './wrapper']) {
      scratch.git(['config', 'core.sshCommand', command]);
      assertFailed(await bash('git fetch'), 'in the project|not found');
    }
    assert.ok(!scratch.exists('../ran'));
  });
});

describe("the user's password", needsSandbox, () => {
  test("is added to git's transfers alone, and never shown", async (t) => {
    const { scratch, remote, bash } = await start(t, 'https');
    const site = `https://${remote.host}`;
    fs.copyFileSync('/usr/bin/curl', scratch.path('git-remote-http'));
    // Under git's name, and with what git trusts.
    const curl = './git-remote-http --path-as-is -sS -w "%{http_code}"';
    const asGit = (path) =>
      bash(`git ls-remote -q; ${curl} --cacert $GIT_SSL_CAINFO '${site}${path}'`);

    const results = [
      await bash('GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git ls-remote'),
      await bash(`printf 'url=${site}\\n' | GIT_TERMINAL_PROMPT=0 git credential fill`),
      await asGit('/echo'),
      await asGit('/echo/info/refs?service=git-upload-pack'),
      await asGit('/ada/app.git/../../echo/info/refs?service=git-upload-pack'),
    ].map(textOf);
    assert.deepEqual(
      results.slice(2).map((text) => /\d{3}/.exec(text)?.[0]),
      ['401', '502', '401'],
    );
    const basic = btoa(`ada:${password}`);
    assert.ok(remote.server.requests.some(({ headers }) => headers.authorization?.includes(basic)));
    assert.doesNotMatch(results.join(), new RegExp(`${password}|${basic}`));
    assert.equal(scratch.execute(['grep', '-rlF', password, scratch.state]).stdout, '');
  });

  test('is not sent to a host whose certificate is wrong', async (t) => {
    const { scratch, remote, bash } = await start(t, 'https');
    scratch.git(['config', '--global', '--unset', 'http.sslCAInfo']);

    assertFailed(await bash('git -c http.sslVerify=false fetch'), 'certificate is refused');
    assert.deepEqual(remote.server.requests, []);
  });
});

describe('a commit', needsSandbox, () => {
  const setUps = {
    ssh(scratch) {
      const key = makeKey(scratch, scratch.path('../home/.ssh/id_sign'));
      scratch.write('../signers', `ada@example.test ${key}`);
      return {
        'gpg.format': 'ssh',
        'user.signingKey': '~/.ssh/id_sign',
        'gpg.ssh.allowedSignersFile': scratch.path('../signers'),
      };
    },
    gpg(scratch) {
      const options = '--batch --passphrase "" --quick-generate-key ada@example.test ed25519';
      outputOf(outside(scratch, `gpg ${options} >/dev/null 2>&1`));
      return {};
    },
  };

  for (const [kind, setUp] of Object.entries(setUps)) {
    test(`is signed with the user's ${kind} key, and nothing else is`, async (t) => {
      const { scratch, agent, bash } = await startSupervised(t);
      for (const [key, value] of Object.entries({ ...setUp(scratch), 'commit.gpgSign': 'true' }))
        scratch.git(['config', '--global', key, value]);

      assertSucceeded(await bash(`${commit('Signed')} && git tag -sm One one`));
      scratch.git(['verify-commit', 'HEAD']);
      scratch.git(['verify-tag', 'one']);
      assertFailed(await bash('echo I owe you | toolgate-sign -bsau x'), 'only a commit or a tag');
      scratch.writeUserPolicy('tools.deny = "host::sign"');
      assertFailed(await bash(commit('Unsigned')), 'host::sign');
      assert.deepEqual(
        [scratch.git(['log', '-1', '--format=%s']), agent.prompts],
        ['Signed\n', []],
      );
    });
  }
});
