// What the starter policy lets a supervised command do unasked, and what it does not.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import { once } from 'node:events';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { HookCaller } from '../support/hook.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { guardedProject, inside, outputOf, secret } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { startSupervised } from '../support/supervised.mjs';
import { until } from '../support/wait.mjs';

const key = 'sk-decoy-71c2e9d04b';

function starterProject(t) {
  const scratch = guardedProject(t);
  scratch.git(['rm', '--quiet', 'toolgate.toml']);
  scratch.git(['commit', '--message=Start anew']);
  scratch.output(['trust', '--revoke']);
  scratch.write('.env', `API_KEY=${key}\n`);
  scratch.output(['init', '--yes', 'claude']);
  scratch.writeUserPolicy('builtins = true');
  return scratch;
}

async function start(t) {
  const scratch = starterProject(t);
  const agent = await Agent.connect(scratch);
  return { scratch, agent, bash: (command, args) => agent.call('bash', { command, ...args }) };
}

describe('under the starter policy', needsSandbox, () => {
  test('lines that cannot be read run with no prompt', async (t) => {
    const { scratch, agent, bash } = await start(t);
    const lines = [
      'f() { echo "$1" >"$1.txt"; }; for n in $(seq 2); do f "n$n"; done',
      'PATH=$PWD:$PATH NODE_OPTIONS= eval "mkdir $((1 + 2))"',
      'cd "$(echo src)" && sed -i "s/first/$HOSTNAME/" *.txt && rm -r ../3',
            'mkdir -p one two && cd one && true; cd ../two && ls',
      'echo x >/tmp/note && cd /tmp && cat note',
    ];
    for (const line of lines) assertSucceeded(await bash(line));
    assert.equal(assertSucceeded(await agent.call('read', { path: '/tmp/note' })).at(-2), 'x');
    assert.deepEqual([scratch.read('n2.txt'), agent.prompts], ['n2\n', []]);
  });

  test("a port of the host's asks", async (t) => {
    const { agent, bash } = await start(t);
    let requests = 0;
    const server = http.createServer((_, reply) => reply.end(`${++requests}`));
    server.listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');

    assertFailed(await bash(`curl -sS http://127.0.0.1:${server.address().port}/`), 'denied it');
    assert.deepEqual([requests, agent.prompts.length], [0, 1]);
  });

  test('skills can be read and run, and a new worktree is the project', async (t) => {
    const { scratch, agent, bash } = await start(t);
    scratch.write('../home/.claude/skills/a/run.sh', 'cat "$(dirname "$0")/data"');
    scratch.write('../home/.claude/skills/a/data', 'skilled');
    scratch.git(['worktree', 'add', '../tree']);
    scratch.write('../tree/.env', secret);

    assert.equal(assertSucceeded(await bash('sh ~/.claude/skills/a/run.sh')), 'skilled');
    const work = 'cd ../tree && touch new && git add new && git commit -qm New; f=.env; cat $f';
    assert.ok(!textOf(await bash(work)).includes(secret));
    assert.match(scratch.git(['log', '-1', 'tree']), /New/);
    assert.deepEqual(agent.prompts, []);
  });

  test('a folder that only claims to be a worktree is none', async (t) => {
    const { scratch, agent, bash } = await start(t);
    scratch.git(['init', '../outside']);
    scratch.write('.git/worktrees/a/gitdir', `${scratch.path('../outside/.git')}\n`);
    assertFailed(await bash('cat ../outside/notes.txt'));
    assert.equal(agent.prompts.length, 1);
  });

  test('an answer about a folder outside lasts for the session', async (t) => {
    const { agent, bash } = await start(t);
    agent.willAnswer('session');

    assert.equal(assertSucceeded(await bash('cd ../outside && cat *')), secret);
    assertSucceeded(await bash('wc notes.txt', { cwd: '../outside' }));
    assert.equal(agent.prompts.length, 1);
  });

  test('what leaves the project asks', (t) => {
    const scratch = starterProject(t);
    const status = (line) => scratch.run(['check', '--exec', line]).status;
    const asking = ['git push', 'git -C src push origin "$b"', 'git push --force-with-lease'];
    asking.push('npm publish', 'npx npm publish', 'curl https://a.test', 'touch ../a .mcp.json');
    for (const line of asking) assert.equal(status(line), 3, line);
    for (const line of ['git push -f', 'cat .env']) assert.equal(status(line), 1, line);
  });

  test('a secret is overwritten, added to or deleted only by an answer', async (t) => {
    const { scratch, agent, bash } = await start(t);
    const hidden = (line) => bash(`f=.env; ${line}`);
    for (const line of ['echo >$f', 'rm $f', 'touch a; mv a $f', 'mv $f a'])
      assertFailed(await hidden(line));
    assert.equal(scratch.read('.env'), `API_KEY=${key}\n`);

    agent.willAnswer('once', 'once', 'once');
    const text = textOf(await hidden('exec 5>>$f; echo A=1 >&5; timeout 1 cat /proc/self/fd/5'));
    assert.doesNotMatch(text, /API_KEY/);
    assert.match(scratch.read('.env'), new RegExp(`^API_KEY=${key}\n`));
    assertSucceeded(await bash('echo B=2 >.env; echo C=3 >>.env'));
    assert.equal(scratch.read('.env'), 'B=2\nC=3\n');
    assertSucceeded(await bash('rm .env'));
    assert.ok(!scratch.exists('.env'));
  });

    test("a secret that a command began is the user's once they have filled it in", async (t) => {
    const { scratch, agent, bash } = await start(t);
    const wait = 'until [ -e filled ]; do sleep 0.05; done';
    agent.willAnswer('once');
    const result = bash(`a=.env.a b=.env.b; touch $a $b begun; ${wait}; mv $a moved; rm $a $b`);
    await until('its files', () => scratch.exists('begun'));
    fs.appendFileSync(scratch.path('.env.a'), `KEY=${key}\n`);
    const minuteLater = Date.now() / 1000 + 60;
    fs.utimesSync(scratch.path('.env.a'), minuteLater, minuteLater);
    scratch.write('filled', '');

    assertFailed(await result);
        const left = ['.env.a', 'moved', '.env.b'].filter((name) => scratch.exists(name));
    assert.deepEqual(left, ['.env.a']);
  });

  test("a package's dotenv files are no secret", async (t) => {
    const { scratch, agent, bash } = await start(t);
    scratch.write('node_modules/a/.env.test', 'MODE=1');
        const line = 'cat node_modules/a/.env.*; rm -r node_modules';
    assert.equal(assertSucceeded(await bash(line)), 'MODE=1');
    assert.deepEqual([scratch.exists('node_modules'), agent.prompts], [false, []]);
  });

  test('a command that no sandbox holds is not allowed by default', async (t) => {
    const scratch = starterProject(t);
    const verdict = (identity) => scratch.run(['check', identity, '{"command":"make"}']).status;
    assert.deepEqual([verdict('builtin::bash'), verdict('host:claude:Bash')], [0, 3]);
    assert.equal(await new HookCaller(scratch, 'claude').says('make'), 'nothing');
    const exported = JSON.parse(scratch.output(['export', 'claude'])).permissions.allow;
    assert.deepEqual(exported.filter((rule) => rule.startsWith('Bash')), []);
  });
});

test("the starter allows the registries of the project's package managers", (t) => {
  const scratch = guardedProject(t);
  scratch.git(['rm', '--quiet', 'toolgate.toml']);
  scratch.git(['commit', '--message=Start anew']);
  scratch.output(['trust', '--revoke']);
  scratch.write('package.json', '{}');
  scratch.write('../home/.npmrc', 'registry=https://name:decoy-word@npm.test/all/\n');
  scratch.write('.npmrc', '@ours:registry=http://ours.test:8080/\n');
  scratch.write('requirements.txt', '--index-url https://python.test/simple\n');
  scratch.output(['init', '--yes', 'claude']);

  const status = (url) => scratch.run(['check', '--net', url]).status;
  const urls = ['https://npm.test', 'http://ours.test:8080', 'https://python.test'];
  urls.push('https://a.test');
  assert.deepEqual(urls.map(status), [0, 0, 0, 3]);
  assert.doesNotMatch(scratch.read('toolgate.toml'), /decoy-word/);
});

test("the starter allows pip's index, also if only new environments have a pip", (t) => {
  const scratch = new Scratch(t);
  scratch.execute(['/usr/bin/python3', '-m', 'venv', '--without-pip', '../python']);
  scratch.env.PATH = `${scratch.path('../python/bin')}:${scratch.env.PATH}`;
  assert.match(scratch.execute(['python3', '-m', 'pip']).stderr, /No module named pip/);
  scratch.write('../home/.config/pip/pip.conf', '[global]\nindex-url = https://python.test/all\n');
  scratch.write('pyproject.toml', '');
  scratch.output(['init', '--yes', 'claude']);

  assert.equal(scratch.run(['check', '--net', 'https://python.test']).status, 0);
});

describe('a secret that appears while a command runs', needsSandbox, () => {
  const line = `touch runs; until [ -e go ]; do sleep 0.01; done
    for try in $(seq 1000); do cat new/.env .env 2>/dev/null | grep -q . || break; sleep 0.01; done
    cat new/.env .env; touch closed; until [ -e moved ]; do sleep 0.01; done
    cat renamed; echo end`;

  async function saveSecrets(scratch) {
    await until('the command', () => scratch.exists('runs'));
    for (const file of ['new/.env', '.env']) scratch.write(file, secret);
    scratch.write('go', '');
    await until('them to be closed', () => scratch.exists('closed'));
    fs.renameSync(scratch.path('.env'), scratch.path('renamed'));
    scratch.write('moved', '');
  }

  test('is closed for `bash`, and stays so under a new name', async (t) => {
    const { scratch, script } = await startSupervised(t);
    const result = script(line);
    await saveSecrets(scratch);
    assert.equal(textOf(await result).match(/cat: .*Permission denied/g).length, 3);
  });

  test('is closed for `run`', async (t) => {
    const scratch = guardedProject(t);
    const child = scratch.start(['run', '--', 'sh', '-c', `exec 2>&1; ${line}`]);
    let text = '';
    child.stdout.on('data', (chunk) => (text += chunk));
    await saveSecrets(scratch);
    await until('its end', () => text.includes('end\n'));
    assert.equal(text.match(/cat: .*Permission denied/g).length, 3);
  });
});

describe('the values in a denied dotenv file', needsSandbox, () => {
  const dotenv = `export API_KEY="${key}" # ours\r\nNODE_ENV=production\nREGION=us-east-1\n`;
  const line = 'f=.env; git show HEAD:$f; cat copy link';
  const shown = dotenv.replace(key, '[masked]').repeat(3);

  function addCopies(scratch) {
    for (const file of ['.env', 'copy']) scratch.write(file, dotenv);
    fs.linkSync(scratch.path('.env'), scratch.path('link'));
    scratch.git(['add', '.env']);
    scratch.git(['commit', '--message=Leak']);
  }

  test('are masked in what `bash` prints', async (t) => {
    const { scratch, bash } = await startSupervised(t);
    addCopies(scratch);
    assert.ok(assertSucceeded(await bash(line)).startsWith(shown));
  });

  test('are masked in what `run` prints, but an archive stays whole', (t) => {
    const scratch = guardedProject(t);
    addCopies(scratch);

    assert.equal(outputOf(inside(scratch, line)), shown);
    assert.equal(inside(scratch, 'cat copy >&2').stderr, dotenv.replace(key, '[masked]'));
    const pack = `${scratch.binary} run -- tar -c copy | tar -xO`;
    assert.equal(outputOf(scratch.execute(['sh', '-c', pack])), dotenv);
  });
});
