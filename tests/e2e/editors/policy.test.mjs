// Diagnostics, completion and hover in policy files.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { askingGate, Editor, uriOf } from '../support/editor.mjs';
import { Scratch } from '../support/scratch.mjs';

// JavaScript counts in UTF-16 too.
const textIn = (text, { start, end }) =>
  text.split(/\r?\n/)[start.line].slice(start.character, end.character);

async function edit(scratch, file = scratch.path('toolgate.toml')) {
  const editor = await Editor.start(scratch);
  const textDocument = { uri: uriOf(file) };
  await editor.open(file, '');
  async function type(text) {
    editor.notify('textDocument/didChange', { textDocument, contentChanges: [{ text }] });
    return (await editor.next('textDocument/publishDiagnostics')).params.diagnostics;
  }
  // The cursor is at the | in the text.
  async function at(method, marked) {
    const lines = marked.split('|')[0].split('\n');
    await type(marked.replace('|', ''));
    const position = { line: lines.length - 1, character: lines.at(-1).length };
    return editor.request(`textDocument/${method}`, { textDocument, position });
  }
  return {
    editor,
    type,
    at,
    labels: async (marked) => (await at('completion', marked)).map(({ label }) => label).sort(),
    hover: async (marked) => (await at('hover', marked))?.contents.value,
  };
}

for (const [name, start, end] of [
  ['plain', '', '\n'],
  ['CRLF', '', '\r\n'],
  ['BOM', '\ufeff', '\n'],
]) {
  test(`positions are right after non-ASCII text (${name})`, async (t) => {
    const { type, at } = await edit(new Scratch(t));
    const line = (section, rest) => `${section} = { deny = ["é😀語", "😀"${rest} }${end}`;
    const text = `${start}${line('read', '], alow = "a"')}${line('write', '], default = "😀x"')}`;
    const found = await type(text);
    assert.deepEqual(found.map(({ range }) => textIn(text, range)), ['alow', '"😀x"']);
    assert.match(found[0].message, /^unknown key "alow"; did you mean "allow"/);

    for (const before of [start, `${start}# é${end}`]) {
      const hovered = before + line('read', ', "*.p|em"]');
      const { range } = await at('hover', hovered);
      assert.equal(textIn(hovered.replace('|', ''), range), '"*.pem"');
      const completed = before + line('read', '], def|');
      const [{ textEdit }] = await at('completion', completed);
      assert.equal(textIn(completed, textEdit.range), 'def');
    }
  });
}

test('errors and lint come and go while typing, in the user\'s policy too', async (t) => {
  const scratch = new Scratch(t);
  const { editor, type } = await edit(scratch, `${scratch.home}/.config/toolgate/policy.toml`);
  const summary = async (text) =>
    (await type(text)).map((each) => `${each.severity} ${each.range.start.line} ${each.message}`);

  assert.match(String(await summary('\n[tools')), /^1 1 not valid TOML/);
  assert.match(String(await summary('[read]\n\nallow = "~"')), /^2 2 danger: .* all of home/);
  const credential = 'host = "a.test"\nheader = "A"\nvalue = "b"\nurl_env = "C"';
  assert.match(String(await summary(`\n[[credentials]]\n${credential}`)), /^2 1 the value for/);
  assert.deepEqual(await summary('[read]\nallow = "src"'), []);

  const textDocument = { uri: uriOf(scratch.path('policy.toml')), text: 'other = 1' };
  editor.notify('textDocument/didOpen', { textDocument });
  assert.deepEqual(await editor.open(scratch.path('new/toolgate.toml'), ''), []);
});

test('lint sees the other layers, but reports only on this one', async (t) => {
  const scratch = new Scratch(t);
  scratch.writeUserPolicy('read.allow = "/"', 'tools.deny = "mcp:a"');
  const found = await (await edit(scratch)).type('tools.allow = "mcp:a:b"');
  assert.equal(found.length, 1);
  assert.match(found[0].message, /overruled .*policy\.toml:2/);
});

test('every table completes to exactly the keys that the reader takes', async (t) => {
  const { type, labels } = await edit(new Scratch(t));
  const tables = [
    ...['tools', 'exec', 'servers.a', 'servers.a.net', 'servers.a.oauth', 'servers.a.effects.b'],
    ...['gateway', 'users.a', 'groups.a'],
    ...['agents.a', 'agents.a.exec', 'hooks', 'sandbox', 'sandbox.limits', 'plugins.a.b'],
    ...['plugins.a.b.effects', '[rule]', '[agents.a.rule]', '[hooks.after]', '[credentials]'],
    ...['flow', '[limit]'],
  ];
  for (const header of ['', ...tables.map((table) => `[${table}]\n`)]) {
    const messages = (await type(`${header}far_from_any_key = 1`)).map(({ message }) => message);
    const [, known] = /unknown key .*; use one of (.*)/.exec(messages.join('\n'));
    assert.deepEqual(await labels(`${header}|`), known.split(', ').sort(), header);
  }
});

test('completion knows its place in unfinished text', async (t) => {
  const { labels, at } = await edit(new Scratch(t));
  const verdicts = ['allow', 'ask', 'deny'];
  for (const [marked, expected] of [
    ['[hooks.|', ['after', 'before']],
    ['[[hooks.be|]]', ['after', 'before']],
    ['[tools]\nallow = []\ndeny = []\n|', ['ask', 'default']],
    ['broken = = 1\nnet.default = "d|', verdicts],
    ["rule = [\n  { tool = '*', verdict = '|", verdicts],
    ['level = |', ['compat', 'lockdown', 'standard']],
    ['flow.check = "|', ['all', 'off', 'targets']],
    ['[[limit]]\nverdict = "|', ['ask', 'deny']],
    ['# tools.|', []],
    ['read.allow = ["|', []],
    ['[servers.a.env]\n|', []],
  ]) {
    assert.deepEqual(await labels(marked), expected, marked);
  }
  assert.equal((await at('completion', 'level = |'))[0].textEdit.newText, '"compat"');
});

test('completion and hover know built-in, declared and pinned tools', async (t) => {
  const { scratch } = await askingGate(t);
  const { type, labels, hover, at } = await edit(scratch);
  const plugin = '\n[plugins.docs.render]\ncommand = ["true"]';
  await type(plugin);

  const offered = await labels(`tools.deny = [\n  "a",\n  "mcp:|\n${plugin}`);
  for (const tool of ['builtin::bash', 'plugin:docs:render', 'mcp:fixture:mark']) {
    assert.ok(offered.includes(tool), `no ${tool} in ${offered}`);
  }
  const [{ textEdit }] = await at('completion', '[[rule]]\ntool = "!mcp:|"');
  assert.equal(textEdit.range.start.character, 'tool = "!'.length);
  assert.equal(
    await hover('tools.deny = "mcp:*:ma|rk"'),
    'Matches 1 known tool:\n- mcp:fixture:mark (deny, by this file:1)',
  );
  assert.match(await hover('tools.deny = "mcp:oth|er"'), /no known tool/);
});

test('hover says what a pattern matches and what a key means', async (t) => {
  const { hover } = await edit(new Scratch(t));
  for (const [marked, expected] of [
    ['read.deny = ".e|nv"', /^Matches the path \.env at any depth, also outside/],
    ['read.deny = ["a", "!~/n|otes/"]', /^Takes out of this list the folder .* home/],
    ['servers.a.net.allow = "*.ex|ample.org"', /subdomain of example\.org.* ports 80 and 443/],
    ['net.deny = "ex|ample.org"', /any port/],
    ['exec.allow = "make ch|eck $"', /no further word, as written/],
    ['[servers.a]\npre|fix = false', /own tool names/],
  ]) {
    assert.match(await hover(marked), expected);
  }
  assert.equal(await hover('read.deny = ".env" # a com|ment'), undefined);
});

test('nothing that a policy declares is run', async (t) => {
  const scratch = new Scratch(t);
  const policy = `[servers.a]\ncommand = "touch"\nargs = ["ran"]\nsandbox = false`;
  scratch.trustPolicy('tools.allow = "mcp:a"', policy);
  const { labels, hover } = await edit(scratch);
  assert.match(await hover(`tools.allow = "mcp|:a"\n${policy}`), /no known tool/);
  assert.ok((await labels(`tools.allow = "|\n${policy}`)).includes('mcp:a'));
  assert.ok(!scratch.exists('ran'));

  scratch.run(['tools']);
  assert.ok(scratch.exists('ran'));
});
