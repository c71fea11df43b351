// What a result shows in place of a file's real text is named there, and never saved over it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { guardedProject } from '../support/sandbox.mjs';
import { declareServer, filesystemCommand } from '../support/servers.mjs';

const token = 'decoy-77f1c2';

async function start(t, writes = 'allow') {
  const scratch = guardedProject(t, {
    policy: [
      'builtins = true',
      `write.default = "ask"\nwrite.${writes} = "src"`,
      'tools.allow = "mcp:fs"',
      declareServer('fs', filesystemCommand),
    ],
  });
  Object.assign(scratch.env, { POSTGRES_PASSWORD: 'postgres', API_TOKEN: token });
  const agent = await Agent.connect(scratch);
  await agent.untilListed('fs__write_file');
  return { scratch, agent };
}

describe('a stand-in', needsSandbox, () => {
  test('is not made for an ordinary word', async (t) => {
    const { scratch, agent } = await start(t);
    const [path, source] = ['src/db.js', "import postgres from 'postgres';"];
    scratch.write(path, source);
    assert.equal(assertSucceeded(await agent.call('read', { path })), `     1\t${source}\n`);
    assertSucceeded(await agent.call('edit', { path, old_string: source, new_string: 'x' }));
  });

  for (const [what, real, mark, note] of [
    ['a secret', Buffer.from(token), '[masked]', /\[masked\] stands for a secret/],
    ['bytes that are not UTF-8', Buffer.from([0xe9]), '\uFFFD', /U\+FFFD stands for bytes/],
    ['a long line', Buffer.alloc(3000, 'x'), '… [line cut: 1000 more bytes]', /line cut/],
  ]) {
    test(`for ${what} is named, and no tool saves it over the file`, async (t) => {
      const { scratch, agent } = await start(t);
      const path = 'src/file.txt';
      const before = Buffer.concat([Buffer.from('first\n'), real, Buffer.from('\n')]);
      scratch.write(path, before);
      assert.match(assertSucceeded(await agent.call('read', { path })), note);

      const content = `second\n${mark}\n`;
      for (const call of [
        ['write', { path, content }],
        ['fs__write_file', { path, content }],
        ['bash', { command: `cat > ${path} <<'END'\n${content}END` }],
      ])
        assertFailed(await agent.call(...call), 'the real text would be lost');
      assert.deepEqual(fs.readFileSync(scratch.path(path)), before);

      assertSucceeded(await agent.call('edit', { path, old_string: 'first', new_string: 'next' }));
      assert.ok(fs.readFileSync(scratch.path(path)).includes(real));
      assertSucceeded(await agent.call('write', { path: 'src/notes.txt', content }));
      assert.equal(scratch.read('src/notes.txt'), content);
    });
  }

  test("is named in a command's and a server's result too", async (t) => {
    const { scratch, agent } = await start(t);
    scratch.write('src/a', Buffer.from(`${token} \xe9`, 'latin1'));
    const printed = assertSucceeded(await agent.call('bash', { command: 'cat src/a' }));
    assert.match(printed, /U\+FFFD stands for.*\[masked\] stands for/s);
    const served = assertSucceeded(await agent.call('fs__read_text_file', { path: 'src/a' }));
    assert.match(served, /\[masked\] stands for/);
  });
});

test("a server's edit does not replace bytes that are not UTF-8", needsSandbox, async (t) => {
  const { scratch, agent } = await start(t);
  const edit = (path) =>
    agent.call('fs__edit_file', { path, edits: [{ oldText: 'b', newText: 'c' }] });
  scratch.write('src/latin', Buffer.from('\xe9 b', 'latin1'));
  scratch.write('src/plain', 'é b');
  assertFailed(await edit('src/latin'), 'the real text would be lost');
  assert.equal(fs.readFileSync(scratch.path('src/latin'), 'latin1'), '\xe9 b');
  assertSucceeded(await edit('src/plain'));
  assert.equal(scratch.read('src/plain'), 'é c');
});

test('a prompt says when a write replaces a file', needsSandbox, async (t) => {
  const { agent } = await start(t, 'ask');
  await agent.call('write', { path: 'src/notes.txt', content: 'x' });
  await agent.call('fs__write_file', { path: 'src/notes.txt', content: 'x' });
  await agent.call('bash', { command: 'echo x > src/notes.txt' });
  await agent.call('write', { path: 'src/new.txt', content: 'x' });
  const said = agent.prompts.map(({ message }) => message.match(/It .* existing file:\n.*/)?.[0]);
  const file = 'an existing file:\n  src/notes.txt (6 bytes)';
  const whole = `It replaces ${file}`;
  assert.deepEqual(said, [whole, whole, `It changes or replaces ${file}`, undefined]);
});
