// The command line: help, `check`, `tools` and `call`.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Scratch } from '../support/scratch.mjs';
import { FixtureServer, filesystemCommand, wrapServer } from '../support/servers.mjs';
import { Terminal } from '../support/terminal.mjs';

const rules = `tools.allow = ["mcp:fixture:control", "mcp:fixture:fail"]
tools.deny = ["mcp:fixture:die"]
read.deny = [".env"]
write.allow = ["src/**"]
delete.deny = ["**"]
net.allow = ["docs.example.test"]`;

function project(t) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(rules, server.declaration);
  return { scratch, server };
}

test('every command is in the help, and has help of its own with an example', (t) => {
  const scratch = new Scratch(t);
  const overview = scratch.output(['--help']);

  for (const command of [
    ...['serve', 'check', 'tools', 'call', 'trust', 'grants', 'log'],
    ...['run', 'changes', 'doctor', 'verify', 'explain', 'lint'],
  ]) {
    assert.match(overview, new RegExp(`^ +${command} `, 'm'));
    const example = new RegExp(`Example.*toolgate ${command}`, 's');
    assert.match(scratch.output([command, '--help']), example);
  }
});

test('a wrong call exits with 2, and explains itself on standard error only', (t) => {
  const { scratch } = project(t);

  for (const [args, explanation] of [
    [['frobnicate'], /no command "frobnicate"/],
    [['tools', '--name', 'fs'], /after --/],
    [['check', '--frobnicate'], /frobnicate/],
    [['check'], /identity/i],
    [['check', 'mcp:a:b', '{'], /JSON/],
    [['check', 'mcp:a:b', '--agent', 'nobody'], /nobody/],
    [['check', 'mcp:a:b', '--policy', 'missing.toml'], /missing\.toml/],
    [['call', 'mcp:fixture:control', '[]'], /object/],
    [['call', 'mcp:fixture:missing'], /mcp:fixture:missing/],
  ]) {
    const { status, stdout, stderr } = scratch.run(args);
    assert.deepEqual({ args, status, stdout }, { args, status: 2, stdout: '' });
    assert.match(stderr, explanation);
  }
});

describe('check', () => {
  test('exits with 0 for allow, 1 for deny and 3 for ask, and starts nothing', (t) => {
    const { scratch, server } = project(t);

    for (const [expected, ...args] of [
      [0, 'mcp:fixture:control'],
      [1, 'mcp:fixture:die'],
      [3, 'mcp:nowhere:nothing'],
      [1, 'mcp:fixture:control', '{"path": ".env"}'],
      [0, '--read', 'notes.txt'],
      [1, '--read', '.env'],
      [1, '--read', '~/.ssh/id_decoy'],
      [0, '--write', 'src/main.c'],
      [3, '--write', 'notes.txt'],
      [1, '--delete', 'notes.txt'],
      [0, '--net', 'https://docs.example.test/page'],
      [3, '--net', 'https://other.example.test/'],
    ]) {
      assert.equal(scratch.run(['check', ...args]).status, expected, args.join(' '));
    }
    assert.deepEqual(server.received('initialize'), []);
  });

  test('names the rule behind each effect', (t) => {
    const { scratch } = project(t);
    const report = JSON.parse(scratch.run(['check', '--json', '--read', '.env']).stdout);
    const { target, verdict, rule } = report.effects.find(({ kind }) => kind === 'read');

    assert.deepEqual([report.identity, report.verdict], ['builtin::read', 'deny']);
    assert.deepEqual([target, verdict, rule], [scratch.path('.env'), 'deny', 'toolgate.toml:3']);
    assert.match(scratch.run(['check', '--read', '.env']).stdout, /deny.*toolgate\.toml:3/s);
  });

  test("takes `--policy` in place of the project's file, and `--project` as the root", (t) => {
    const { scratch } = project(t);
    scratch.write('../other.toml', 'tools.allow = ["mcp:fixture:die"]');
    const check = (...args) => scratch.run(['check', 'mcp:fixture:die', ...args], { cwd: '..' });

    assert.equal(check().status, 3);
    assert.equal(check('--project', 'project').status, 1);
    assert.equal(check('--project', 'project', '--policy', 'other.toml').status, 0);
  });
});

test('`tools` gives the identity, wire name and verdict of each tool', (t) => {
  const { scratch } = project(t);
  const { tools } = JSON.parse(scratch.output(['tools', '--json']));
  const row = (tool) => {
    const { name, verdict } = tools.find(({ identity }) => identity === `mcp:fixture:${tool}`);
    return `${name} ${verdict}`;
  };

  assert.equal(row('control'), 'fixture__control allow');
  assert.equal(row('mark'), 'fixture__mark ask');
  assert.match(scratch.output(['tools']), /mcp:fixture:control.*fixture__control/);
});

test('`tools` lists a server that is named as for `serve`, under its table', (t) => {
  const scratch = new Scratch(t);
  scratch.trustPolicy('tools.allow = "mcp:fs"', '[servers.fs]\npreset = "filesystem"');
  assert.match(scratch.run(['tools']).stderr, /toolgate tools --name fs -- CMD/);

  const listing = scratch.output(['tools', ...wrapServer('fs', filesystemCommand)]);
  assert.match(listing, /^mcp:fs:write_file +write_file +allow .* write$/m);
});

describe('call', () => {
  const asked = ['call', 'mcp:fixture:mark', '{"label": "typed"}'];

  test('prints the text, or with `--json` the whole result', (t) => {
    const { scratch } = project(t);
    const call = ['call', 'mcp:fixture:control', '{"label": "x"}'];

    assert.equal(scratch.output(call), 'marked x\n');
    assert.deepEqual(JSON.parse(scratch.output([...call, '--json'])), {
      content: [{ type: 'text', text: 'marked x' }],
    });
  });

  test('exits with 1 when the tool fails or is denied', (t) => {
    const { scratch } = project(t);

    for (const [tool, explanation] of [['fail', /it went wrong/], ['die', /toolgate\.toml:2/]]) {
      const { status, stdout, stderr } = scratch.run(['call', `mcp:fixture:${tool}`]);
      assert.equal(status, 1);
      assert.match(stdout + stderr, explanation);
    }
  });

  test('takes no answer from a pipe, and says how to approve', (t) => {
    const { scratch, server } = project(t);
    const { status, stdout, stderr } = scratch.run(asked, { input: 'once\n' });

    assert.equal(status, 1);
    assert.match(stdout + stderr, /approve|allow/i);
    scratch.output(['call', 'mcp:fixture:control', '{"label": "control"}']);
    assert.deepEqual(server.marks(), ['control']);
  });

  for (const [answer, keys, expected] of [
    ['once', ['once', 'Enter'], { status: 0, marks: ['typed'], grants: 0 }],
    ['a, for always', ['a', 'Enter'], { status: 0, marks: ['typed'], grants: 1 }],
    ['deny', ['deny', 'Enter'], { status: 1, marks: [], grants: 0 }],
    ['end of input', ['C-d'], { status: 1, marks: [], grants: 0 }],
  ]) {
    test(`on a terminal, prompts and follows the answer: ${answer}`, async (t) => {
      const { scratch, server } = project(t);
      const terminal = new Terminal(scratch, asked);
      await terminal.untilShown(/mcp:fixture:mark.*typed.*once/s);
      assert.deepEqual(server.marks(), []);

      terminal.press(...keys);
      const status = await terminal.exitStatus();
      const outcome = { status, marks: server.marks(), grants: scratch.grants().length };
      assert.deepEqual(outcome, expected, terminal.screen());
    });
  }
});
