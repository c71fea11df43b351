// An agent that has dropped its own tools: what it is offered, and a day's work with it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { declarePlugin, startHost } from '../support/host.mjs';
import { needsSandbox, users } from '../support/machine.mjs';
import { guardedProject } from '../support/sandbox.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { startSshServer } from '../support/ssh.mjs';

const builtins = ['bash', 'delete', 'edit', 'fetch', 'glob', 'grep', 'list', 'read', 'write'];
const greeter = declarePlugin('kit.greet', ['echo', 'hello']);

// With the two lines that `startHost` writes, the policy has seven.
const everyday = [
  'write.allow = ["src/**", "tests/**"]',
  'delete.allow = ["src/**", "tests/**"]',
  '[exec]',
  'allow = ["git status", "git diff", "git log", "git add", "git commit", "sh tests/run.sh"]',
  'deny = ["git push --force"]',
];

describe('the catalog', needsSandbox, () => {
  test('has each built-in tool, described for a model', async (t) => {
    const { scratch, agent } = await startHost(t);
    const tools = await agent.tools();

    assert.deepEqual(tools.map(({ name }) => name).sort(), builtins);
    for (const { name, description, inputSchema, annotations } of tools) {
      const onlyReads = ['fetch', 'glob', 'grep', 'list', 'read'].includes(name);
      assert.match(description, /\w+ \w+/, name);
      assert.equal(annotations.readOnlyHint ?? false, onlyReads, name);
      assert.ok(inputSchema.required.every((key) => inputSchema.properties[key].description), name);
    }
    const identities = scratch.report(['tools']).tools.map(({ identity }) => identity);
    assert.deepEqual(identities.sort(), builtins.map((name) => `builtin::${name}`));
    assert.match(scratch.output(['call', 'builtin::read', '{"path": "src/notes.txt"}']), /first/);
  });

  test('follows the policy as built-in tools and plugins come and go', async (t) => {
    const scratch = new Scratch(t);
    const agent = await Agent.connect(scratch);
    const args = { path: 'new', content: '' };
    const write = () => agent.call('write', args);

    for (const [policy, names] of [
      ['builtins = ["read", "write"]', ['read', 'write']],
      [`builtins = ["read"]\n${greeter}`, ['kit__greet', 'read']],
      ['builtins = false\nwrite.allow = "**"', ['toolgate_status']],
    ]) {
      await agent.untilToolsChange(() => scratch.writeUserPolicy(policy));
      assert.deepEqual((await agent.toolNames()).sort(), names);
    }
    await assert.rejects(write(), { code: -32602 });
    assert.notEqual(scratch.run(['call', 'builtin::write', JSON.stringify(args)]).status, 0);
    assert.ok(!scratch.exists('new'));
    scratch.writeUserPolicy('builtins = true\nwrite.allow = "**"');
    assertSucceeded(await write());
    assert.ok(scratch.exists('new'));
  });

  test('has neither under `serve -- CMD`, nor from an untrusted file', async (t) => {
    const scratch = guardedProject(t);
    const hosted = async (options) => {
      const names = await (await Agent.connect(scratch, options)).toolNames();
      return ['bash', 'kit__greet'].filter((name) => names.includes(name));
    };
    scratch.write('toolgate.toml', `builtins = true\n${greeter}`);

    assert.deepEqual(await hosted(), []);
    scratch.output(['trust']);
    assert.deepEqual(await hosted({ args: new FixtureServer(scratch).wrapped('one') }), []);
    assert.deepEqual(await hosted(), ['bash', 'kit__greet']);
  });

  test('turns away arguments that do not fit, by name and with no prompt', async (t) => {
    const { scratch, agent } = await startHost(t);

    for (const [name, args, argument] of [
      ['read', {}, 'path'],
      ['read', { path: 'src/notes.txt', limit: 'all' }, 'limit'],
      ['write', { path: 'new' }, 'content'],
      ['edit', { path: 'src/notes.txt', old_string: 'first', new_string: 2 }, 'new_string'],
      ['grep', { path: '.' }, 'pattern'],
      ['bash', { command: ['touch', 'new'] }, 'command'],
      ['bash', { command: 'touch new', needs: { unsandboxed: 'yes' } }, 'unsandboxed'],
      ['fetch', { url: 7 }, 'url'],
    ]) {
      assertFailed(await agent.call(name, args), argument);
    }
    assert.deepEqual([agent.prompts, scratch.exists('new')], [[], false]);
  });
});

for (const user of users) {
  const title = `${user.name} finds, mends and commits a bug with no prompt`;
  test(title, { skip: user.skip }, async (t) => {
    const { scratch, agent } = await startHost(t, everyday, { user });
    scratch.write('src/sum.sh', 'sum() {\n  echo $(($1 - $2))\n}\n');
    scratch.write('tests/run.sh', '. src/sum.sh\n[ "$(sum 2 3)" = 5 ] && echo passed\n');
    const use = async (name, args) => assertSucceeded(await agent.call(name, args));
    const bash = (command) => use('bash', { command });

    assertFailed(await agent.call('bash', { command: 'sh tests/run.sh' }), /status 1/);
    assert.match(await use('glob', { pattern: '**/*.sh' }), /tests\/run\.sh/);
    const [path] = /[\w/]+\.sh/.exec(await use('grep', { pattern: 'sum\\(\\)' }));
    assert.match(await use('read', { path }), /\$1 - \$2/);
    await use('edit', { path, old_string: '$1 - $2', new_string: '$1 + $2' });
    await use('write', { path: 'tests/README', content: 'Run run.sh.\n' });
    await use('delete', { path: 'src/notes.txt' });
    assert.equal(await bash('sh tests/run.sh 2>&1 | tail -n 5'), 'passed\n');
    assert.match(await bash('cd src && ls -la && git status --short && git diff'), /notes\.txt/);
    await bash(`git add -A && git commit -m "$(cat <<'EOF'\nMend the sum\nEOF\n)"`);

    assert.deepEqual(agent.prompts, []);
    assert.equal(scratch.git(['log', '-1', '--format=%an: %s']), 'Ada Decoy: Mend the sum\n');
    assert.match(scratch.git(['show', 'HEAD:src/sum.sh']), /\$1 \+ \$2/);
    assert.equal(scratch.git(['status', '--porcelain']), '?? .env\n');
  });
}

test('`git push -u` outside the sandbox takes exactly one prompt', needsSandbox, async (t) => {
  const { scratch, agent } = await startHost(t, everyday);
  const server = await startSshServer(scratch);
  scratch.git(['init', '--bare', '../remote.git']);
  scratch.git(['remote', 'add', 'origin', server.url(scratch.path('../remote.git'))]);
  const push = (command) => agent.call('bash', { command, needs: { unsandboxed: true } });
  agent.willAnswer('once');

  assertFailed(await push('git push --force origin main'), 'toolgate.toml:7');
  assert.equal(server.connections, 0);
  assertSucceeded(await push('git push -u origin main'));
  assert.deepEqual(agent.prompts.map(choicesOf), [['deny', 'once']]);
  const commitIn = (cwd) => scratch.git(['rev-parse', 'main'], { cwd });
  assert.equal(commitIn('../remote.git'), commitIn('.'));
  assert.equal(scratch.git(['config', 'branch.main.remote']), 'origin\n');
});

test("a command's grant covers its prefix, and never a shell", needsSandbox, async (t) => {
  const { scratch, agent } = await startHost(t, everyday);
  const bash = (command) => agent.call('bash', { command });
  scratch.write('one.sh', '');
  scratch.write('two.sh', 'git tag from-script');
  agent.willAnswer('session', 'session');

  assertSucceeded(await bash('git status && git tag first'));
  assert.match(agent.prompts[0].message, /git tag/);
  assertSucceeded(await bash('git tag second'));
  assert.equal(agent.prompts.length, 1);
  assertSucceeded(await bash('sh one.sh'));
  for (const command of ['sh two.sh', 'git branch other']) assertFailed(await bash(command));
  assert.equal(scratch.git(['tag']) + scratch.git(['branch']), 'first\nsecond\n* main\n');
});
