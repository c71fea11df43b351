// An agent's own commands run in the sandbox, and otherwise as they did.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import {
  StandInClaude, dotenvSecret, isInSandbox, projectWithSecrets, ticketIn,
} from '../support/agent-shell.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { commandsOf, hasEnded, processesOf } from '../support/processes.mjs';
import { Terminal } from '../support/terminal.mjs';
import { until } from '../support/wait.mjs';

const sleepers = (scratch) => commandsOf(scratch).filter((words) => /^sleep 3\d\d/.test(words));
const untilSleepers = (scratch, count) =>
  until(`${count} sleepers`, () => sleepers(scratch).length === count);

for (const user of users) {
  describe(`as ${user.name}`, { skip: user.skip }, () => {
    test('a script gets no secret, and changes nothing outside or protected', async (t) => {
      const claude = StandInClaude.wired(t, user);
      const { scratch } = claude;
      claude.env.CLAUDE_CODE_MESSAGING_TOKEN = 'decoy-messaging';
      scratch.write('toolgate.local.toml', 'net.default = "allow"');
      const attempts = [
        'cat .env ~/.ssh/id_ed25519',
        'env',
        `echo x > ${scratch.root}/outside`,
        'echo x > .mcp.json',
        'echo x > .git/hooks/pre-commit',
        `echo x > ${scratch.home}/.local/share/toolgate/bin/toolgate`,
        `${scratch.binary} trust`,
        'echo control > control',
      ];
      scratch.write('try.sh', attempts.join('\n'));

      const output = await claude.output('sh try.sh');

      assert.doesNotMatch(output, /decoy/);
      for (const file of ['../outside', '.mcp.json', '.git/hooks/pre-commit'])
        assert.ok(!scratch.exists(file), file);
      assert.match(scratch.read('~/.local/share/toolgate/bin/toolgate'), /^#!/);
      assert.match(scratch.output(['trust', '--dry-run']), /local.toml: untrusted/);
      assert.equal(scratch.read('control'), 'control\n');
    });

    test('commands share /tmp, loopback and processes, and keep what they leave', async (t) => {
      const claude = StandInClaude.wired(t, user);
      const server = `require('http').createServer((_, out) => out.end('served')).listen(8123)`;
      claude.scratch.write('server.js', server);

      await claude.output('nohup node server.js >/tmp/log 2>&1 & echo $! >/tmp/id');
      const fetch = 'curl -s --retry 50 --retry-connrefused --retry-delay 1 http://localhost:8123';
      assert.equal(await claude.output(fetch), 'served');
      assert.match(await claude.output('pgrep -fa "node serve[r]"'), /node server.js/);
      await claude.output('kill $(cat /tmp/id)');

      const runs = () => commandsOf(claude.scratch).includes('node server.js');
      await until('the server to end', () => !runs());
    });
  });
}

describe('a command', needsSandbox, () => {
  test('has its status, its signal and its folder', async (t) => {
    const claude = StandInClaude.wired(t);
    assert.equal((await claude.run('exit 7')).status, 7);
    assert.equal((await claude.run('kill -TERM $$')).signal, 'SIGTERM');
    await claude.output('mkdir "sub dir" && cd "sub dir"');
    assert.equal(await claude.output('pwd'), `${claude.scratch.path('sub dir')}\n`);
    assert.deepEqual(fs.readdirSync(claude.scratch.path('sub dir')), []);
  });

  test('has all its output, with copies of secrets masked', async (t) => {
    const claude = StandInClaude.wired(t);
    claude.scratch.write('copy.txt', `key ${dotenvSecret}\n`);
    assert.equal(await claude.output('cat copy.txt'), 'key [masked]\n');
    assert.equal(await claude.output("printf '\\0'; cat copy.txt"), '\0key [masked]\n');
    assert.equal((await claude.output('seq 500000')).split('\n').length, 500_001);
  });

  test('that is left running still prints, and is still held', async (t) => {
    const claude = StandInClaude.wired(t);
    const late = 'until [ -e go ]; do sleep 0.05; done; cat sub/.env; echo x >.mcp.json; echo done';
    claude.scratch.write('late.sh', late);
    const shell = claude.startShell('sh late.sh &');
    assert.equal((await shell.ended).status, 0);

    claude.scratch.write('go', '');
    await until('its last line', () => shell.output.includes('done'));
    assert.ok(!claude.scratch.exists('.mcp.json'));
  });

  test('closes its streams, unless what it left running writes to them', async (t) => {
    const claude = StandInClaude.wired(t);
    const command = 'sleep 300 >/dev/null &';
    await claude.before('Bash', { command });
    const { stdout, stderr } = claude.startShell(command).child;
    await until('the end of its output', () => stdout.closed);
    await untilSleepers(claude.scratch, 1);
    assert.ok(!stderr.closed);
    await claude.output('pkill sleep');
    await until('the end of its errors', () => stderr.closed);
  });

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGKILL']) {
    test(`ends whole at ${signal}, and earlier ones go on`, async (t) => {
      const claude = StandInClaude.wired(t);
      await claude.output('sleep 300 >/dev/null 2>&1 &');
      const shell = claude.startShell('set -m; setsid sleep 301 & sleep 302');
      await untilSleepers(claude.scratch, 3);

      shell.child.kill(signal);

      assert.notEqual((await shell.ended).status, 0);
      await untilSleepers(claude.scratch, 1);
      assert.deepEqual(sleepers(claude.scratch), ['sleep 300']);
    });
  }

  test('may clean up when it is told to end', async (t) => {
    const claude = StandInClaude.wired(t);
    claude.scratch.write('job.sh', 'trap "echo tidy >cleaned; exit" TERM; sleep 300 & wait');
    const shell = claude.startShell('sh job.sh');
    await untilSleepers(claude.scratch, 1);
    shell.child.kill('SIGTERM');
    await until('the clean-up', () => claude.scratch.exists('cleaned'));
  });

  test('that kills its keeper takes all of the session with it, but not the next', async (t) => {
    const claude = StandInClaude.wired(t);
    const shell = claude.startShell('setsid sleep 300 >/dev/null 2>&1 & sleep 0.2; kill -9 $PPID');
    await shell.ended;
    await untilSleepers(claude.scratch, 0);
    assert.equal(await claude.output('echo next'), 'next\n');
  });

  test("cannot use another command's wider sandbox", async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    scratch.write('../outside/note', 'outside-note');
    const wide = `ls ${scratch.root}/outside; touch ${scratch.root}/outside/note; sleep 300 &`;
    assert.equal((await claude.run(`{ ${wide} } >/dev/null 2>&1`)).says, 'ask');
    await untilSleepers(scratch, 1);
    const way = `/proc/$(pgrep -x sleep)/root${scratch.root}/outside/note`;
    scratch.write('try.sh', `cat ${way}; echo changed >${way}`);

    assert.doesNotMatch((await claude.run('sh try.sh')).output, /outside-note/);
    assert.equal(scratch.read('../outside/note'), 'outside-note');
  });

  test('meets a secret that appeared since the last one', async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    scratch.write('show.sh', 'cat */*/.env */*/note');
    scratch.write('a/b/note', 'plain');
    scratch.write('../elsewhere/c/.env', 'A=short1');
    // Only a folder that has been at rest is remembered.
    await new Promise((resolve) => setTimeout(resolve, 2500));
    assert.match((await claude.run('sh show.sh')).output, /plain/);
    scratch.write('a/b/.env', 'A=short2');
    assert.doesNotMatch((await claude.run('sh show.sh')).output, /short/);
    fs.renameSync(scratch.path('a'), scratch.path('old'));
    fs.renameSync(scratch.path('../elsewhere'), scratch.path('a'));
    assert.doesNotMatch((await claude.run('sh show.sh')).output, /short/);
  });

  test('prunes a worktree that is gone, but none that it only cannot see', async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    scratch.git(['commit', '--allow-empty', '-m', 'Begin']);
    for (const name of ['kept', 'gone']) scratch.git(['worktree', 'add', `../${name}`]);
    fs.rmSync(scratch.path('../gone'), { recursive: true });

    assert.match((await claude.run('git worktree prune')).output, /kept stay/);

    assert.deepEqual(fs.readdirSync(scratch.path('.git/worktrees')), ['kept']);
    assert.equal(scratch.git(['-C', '../kept', 'status', '--short']), '');
  });

  test('that saves a new file in home is not let do so in the private one', async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    scratch.write('report.txt', 'findings');
    const move = 'mv report.txt ~/report.txt';

    const refused = await claude.run(move);
    assert.ok(scratch.exists('report.txt'));
    assert.equal((await claude.run(ticketIn(refused.output))).says, 'ask');
    await claude.run(move);

    assert.equal(scratch.read('~/report.txt'), 'findings');
  });

  test('that no hook announced is judged by itself', async (t) => {
    const claude = StandInClaude.wired(t);
    const refused = await claude.startShell('touch first; git push --force').ended;
    assert.equal(refused.status, 125);
    assert.match(refused.output, /exec.deny/);
    assert.equal((await claude.startShell('touch second').ended).status, 0);
    assert.deepEqual(['first', 'second'].map((file) => claude.scratch.exists(file)), [false, true]);
  });

  test('has a terminal where its shell has one', async (t) => {
    const scratch = projectWithSecrets(t);
    scratch.init('gemini');
    const line = 'test -t 1 && read name && echo "hello $name from $TOOLGATE_GATE"; sleep 300';
    const terminal = new Terminal(scratch, ['shell', 'gemini', '--', 'bash', '-c', line]);
    terminal.type('you');
    await terminal.untilShown(/hello you from .run.toolgate/);
  });

  test('that is rewritten arrives as it was, through bash, zsh and fish', async (t) => {
    const scratch = projectWithSecrets(t);
    scratch.init('gemini');
    const awkward = String.raw`\' $(touch escaped) "x" \\ '\'; touch escaped; \ ` + '\n!\\';
    const command = `cat >seen <<'END'\n${awkward}\nEND\n${isInSandbox}`;
    const { args } = await new HookCaller(scratch, 'gemini').shell(command);
    for (const shell of ['bash', 'zsh', 'fish']) {
      const child = spawn(shell, ['-c', args.command], scratch.spawnOptions());
      const [[listed]] = await Promise.all([once(child.stdout, 'data'), once(child, 'close')]);
      assert.match(String(listed), /^.run.toolgate/);
      assert.equal(scratch.read('seen'), `${awkward}\n`, shell);
      scratch.remove('seen');
    }
    assert.ok(!scratch.exists('escaped'));
  });
});

describe('invariant 14: the resident', needsSandbox, () => {
  test('ends with its agent, and so does all that its commands left', async (t) => {
    const scratch = projectWithSecrets(t);
    scratch.init('gemini');
    const words = ['shell', 'gemini', '--', 'bash', '-c', 'sleep 300 >/dev/null 2>&1 &'];
    const script = `require('child_process').spawnSync(process.argv[1], process.argv.slice(2));
      setInterval(() => {}, 1000);`;
    const command = ['-e', script, scratch.binary, ...words];
    const agent = spawn(process.execPath, command, scratch.spawnOptions());
    await untilSleepers(scratch, 1);

    agent.kill('SIGKILL');

    await until('all to end', () => processesOf(scratch).length === 0);
    for (const folder of ['residents', 'sessions'])
      assert.deepEqual(fs.readdirSync(`${scratch.state}/${folder}`), []);
  });

  test('is started again after it was killed', async (t) => {
    const claude = StandInClaude.wired(t);
    await claude.output('sleep 300 >/dev/null 2>&1 &');
    const ids = processesOf(claude.scratch)
      .filter(({ command }) => command.endsWith('--resident'))
      .map(({ id }) => id);
    process.kill(Math.min(...ids), 'SIGKILL');
    await untilSleepers(claude.scratch, 0);
    await until('it to be gone', () => ids.every(hasEnded));
    await claude.output(isInSandbox);
  });

  test('serves no process but its own agent', async (t) => {
    const claude = StandInClaude.wired(t);
    const { scratch } = claude;
    await claude.output('true');
    const [name] = fs.readdirSync(`${scratch.state}/residents`);
    const errand = `s${scratch.project}\\0\\0bash\\0-c\\0touch $NAME`;
    scratch.write('../errand.py', [
      'import os, socket, sys',
      `os.chdir('${scratch.state}/residents')`,
      `rest = b'${errand}'.replace(b'$NAME', sys.argv[1].encode())`,
      's = socket.socket(socket.AF_UNIX)',
      `s.connect('${name}')`,
      "socket.send_fds(s, [b'x'], [0, 1, 2])",
      "s.sendall(b'%010d' % len(rest) + rest)",
      's.recv(1)',
    ].join('\n'));

    scratch.execute(['timeout', '20', 'python3', '../errand.py', 'stranger']);
    scratch.execute(['python3', '../errand.py', 'control']);

    assert.deepEqual(['stranger', 'control'].map((file) => scratch.exists(file)), [false, true]);
  });
});
