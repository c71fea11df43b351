// The built-in tools for files, through the gate and its sandbox.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { assertBounded, startHost } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { outputOf, secret } from '../support/sandbox.mjs';

const writable = ['write.allow = "src"', 'delete.allow = "src"'];

describe('read', needsSandbox, () => {
  test('pages a long file', async (t) => {
    const { scratch, agent } = await startHost(t);
    scratch.write('long.txt', Array.from({ length: 50_000 }, (_, n) => `line-${n + 1}\n`).join(''));
    const read = async (args) =>
      assertSucceeded(await agent.call('read', { path: 'long.txt', ...args }));

    const first = await read();
    assert.match(first, /line-1\n.*offset/s);
    assert.doesNotMatch(first, /line-50000/);
    const page = await read({ offset: 30_000, limit: 2 });
    assert.deepEqual(page.match(/line-\d+/g), ['line-30000', 'line-30001']);
  });

  test('returns an image as an image, and says when a file is binary', async (t) => {
    const { scratch, agent } = await startHost(t);
    const image = Buffer.from('\x89PNG\r\n\x1a\n\0\0\0\rIHDR', 'latin1');
    scratch.write('picture.png', image);
    scratch.write('data', Buffer.from('payload\0\xff\xfe', 'latin1'));

    const { content } = await agent.call('read', { path: 'picture.png' });
    const { data, mimeType } = content.find(({ type }) => type === 'image');
    assert.deepEqual([mimeType, data], ['image/png', image.toString('base64')]);
    const text = textOf(await agent.call('read', { path: 'data' }));
    assert.match(text, /binary/);
    assert.doesNotMatch(text, /payload/);
  });
});

test('a 1 GB file and a FIFO end in a clear result', needsSandbox, async (t) => {
  // The limit holds the children, which have gone by the time that memory is looked at.
  const { scratch, agent } = await startHost(t, [...writable, 'sandbox.limits.memory = "512MiB"']);
  scratch.write('src/huge', 'some text\n'.repeat(100_000));
  fs.truncateSync(scratch.path('src/huge'), 2 ** 30); // Sparse, so it costs no disk.
  outputOf(scratch.execute(['mkfifo', 'src/pipe']));
  const change = { old_string: 'some', new_string: 'other', replace_all: true };
  const notAFile = /FIFO|pipe\b.*\bpipe|regular/i;

  for (const [name, args, expected] of [
    ['read', { path: 'src/huge' }, /some text.*offset/s],
    ['read', { path: 'src/huge', offset: 100_001 }, /binary|long|cut|limit/],
    ['edit', { path: 'src/huge', ...change }, /large|limit|MiB/],
    ['grep', { path: 'src', pattern: 'first' }, /notes\.txt/],
    ['read', { path: 'src/pipe' }, notAFile],
    ['edit', { path: 'src/pipe', ...change }, notAFile],
    ['write', { path: 'src/pipe', content: 'text' }, notAFile],
  ]) {
    const text = textOf(await agent.call(name, args));
    assertBounded(scratch, text);
    assert.match(text, expected);
  }
  assert.equal(fs.statSync(scratch.path('src/huge')).size, 2 ** 30);
  assert.ok(fs.statSync(scratch.path('src/pipe')).isFIFO());
});

describe('write and edit', needsSandbox, () => {
  test('replace a file at once, and keep its mode and line endings', async (t) => {
    const { scratch, agent } = await startHost(t, writable);
    const path = 'src/run.bat';

    for (const [name, args] of [
      ['write', { content: 'one\nTWO\nTHREE\n' }],
      ['edit', { old_string: 'two\nthree', new_string: 'TWO\nTHREE' }],
    ]) {
      scratch.write(path, 'one\r\ntwo\r\nthree\r\n', { mode: 0o750 });
      const earlierReader = fs.openSync(scratch.path(path));
      scratch.defer(() => fs.closeSync(earlierReader));

      assertSucceeded(await agent.call(name, { path, ...args }));
      assert.equal(scratch.read(path), 'one\r\nTWO\r\nTHREE\r\n', name);
      assert.equal(fs.statSync(scratch.path(path)).mode & 0o777, 0o750);
      assert.equal(fs.readFileSync(earlierReader, 'utf8'), 'one\r\ntwo\r\nthree\r\n');
      assert.deepEqual(fs.readdirSync(scratch.path('src')).sort(), ['notes.txt', 'run.bat']);
    }
  });

  test('write says that it kept CRLF, and can then drop it', async (t) => {
    const { scratch, agent } = await startHost(t, writable);
    const write = (path) => agent.call('write', { path, content: 'new\n' });
    scratch.write('src/a', 'old\r\n');

    assert.match(assertSucceeded(await write('src/a')), /CRLF/);
    assert.doesNotMatch(assertSucceeded(await write('src/a')), /CRLF/);
    assert.equal(scratch.read('src/a'), 'new\n');
    assertFailed(await write('src/folder/'), 'names a folder');
    assert.ok(!scratch.exists('src/folder'));
  });

  test('an edit with no match, or several, changes nothing and says so', async (t) => {
    const { scratch, agent } = await startHost(t, writable);
    const edit = (args) => agent.call('edit', { path: 'src/a', new_string: 'new', ...args });
    scratch.write('src/a', 'twin twin\n');

    assertFailed(await edit({ old_string: 'absent' }), /\bnot?\b/i);
    assertFailed(await edit({ old_string: 'twin' }), /\b2\b/, 'replace_all');
    assert.equal(scratch.read('src/a'), 'twin twin\n');
    assertSucceeded(await edit({ old_string: 'twin', replace_all: true }));
    assert.equal(scratch.read('src/a'), 'new new\n');
  });

  test('edits of one file that are sent together all take effect', async (t) => {
    const { scratch, agent } = await startHost(t, writable);
    const words = ['alpha', 'bravo', 'charlie', 'delta', 'echo', 'foxtrot'];
    const edit = (word) =>
      agent.call('edit', { path: 'src/a', old_string: word, new_string: word.toUpperCase() });
    scratch.write('src/a', words.join('\n'));

    (await Promise.all(words.map(edit))).forEach(assertSucceeded);
    assert.equal(scratch.read('src/a'), words.join('\n').toUpperCase());
  });
});

test('an approval opens a path that asks, for that call', needsSandbox, async (t) => {
  const { scratch, agent } = await startHost(t);
  const contentOf = (path) => scratch.exists(path) && scratch.read(path);

  for (const [name, args, after] of [
    ['write', { path: 'new/deep/file', content: 'made' }, 'made'],
    ['write', { path: '../home/letter', content: 'made' }, 'made'],
    ['write', { path: '.git/hooks/pre-commit', content: 'made' }, 'made'],
    ['write', { path: '.mcp.json', content: '{}' }, '{}'],
    ['edit', { path: '../outside/notes.txt', old_string: secret, new_string: 'new' }, 'new'],
    ['delete', { path: '../outside/notes.txt' }, false],
  ]) {
    const before = contentOf(args.path);
    agent.willAnswer('deny', 'once');

    assertFailed(await agent.call(name, args));
    assert.equal(contentOf(args.path), before);
    assertSucceeded(await agent.call(name, args));
    assert.equal(contentOf(args.path), after, args.path);
  }
});

test('what is denied is refused by its rule, with no prompt', needsSandbox, async (t) => {
  const { scratch, agent } = await startHost(t, [...writable, 'delete.deny = "*.lock"']);
  scratch.write('src/deep/a.lock', '');
  fs.symlinkSync('../.env', scratch.path('src/link'));
  const policy = scratch.read('toolgate.toml');

  for (const [name, args, rule] of [
    ['read', { path: '.env' }, 'toolgate.toml:1'],
    ['read', { path: 'src/link' }, 'toolgate.toml:1'],
    ['read', { path: '~/.ssh/id_decoy' }, /credential/],
    ['grep', { path: '.env', pattern: '.' }, 'toolgate.toml:1'],
    ['edit', { path: '.env', old_string: 'decoy', new_string: '' }, 'toolgate.toml:1'],
    ['write', { path: 'toolgate.toml', content: '' }, /policy/],
    ['delete', { path: 'src/deep' }, 'toolgate.toml:5'],
  ]) {
    const text = assertFailed(await agent.call(name, args), `builtin::${name}`, rule);
    assert.ok(!text.includes(secret));
  }
  assertSucceeded(await agent.call('delete', { path: 'src/notes.txt' }));
  assert.deepEqual(['.env', 'toolgate.toml'].map((file) => scratch.read(file)), [secret, policy]);
  assert.ok(scratch.exists('src/deep/a.lock') && !scratch.exists('src/notes.txt'));
  assert.deepEqual(agent.prompts, []);
});

test('a search leaves out what is ignored, denied or asked about', needsSandbox, async (t) => {
  const { scratch, agent } = await startHost(t, ['read.ask = "drafts"']);
  const files = ['src/kept.key', 'build/ignored.key', 'drafts/asked.key', 'src/denied.key'];
  for (const file of files) scratch.write(file, 'needle\n');
  scratch.write('../outside/far.key', 'needle\n');
  fs.symlinkSync('../outside', scratch.path('linked'));
  scratch.write('.gitignore', 'build/\n');
  const found = async (name, args) =>
    assertSucceeded(await agent.call(name, args)).match(/\w+(?=\.key)/g).sort();

  for (const [name, args] of [['glob', { pattern: '**/*.key' }], ['grep', { pattern: 'needle' }]]) {
    scratch.writeUserPolicy('');
    assert.deepEqual(await found(name, args), ['denied', 'kept']);
    scratch.writeUserPolicy('read.deny = "denied.key"');
    assert.deepEqual(await found(name, args), ['kept']);
  }
  assert.deepEqual(await found('list', { path: 'src' }), ['kept']);
  assert.ok(!textOf(await agent.call('grep', { pattern: 'decoy' })).includes(secret));
  assert.deepEqual(agent.prompts, []);
});
