// What the gate does to the results of an agent's own tools, and to their paths in /tmp.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { StandInClaude, dotenvSecret } from '../support/agent-shell.mjs';
import { needsSandbox } from '../support/machine.mjs';

const fileWith = (content) => ({ type: 'text', file: { filePath: 'a.txt', content } });

describe('a result', needsSandbox, () => {
  test('of a search has nothing of a denied or asked file, nor its count', async (t) => {
    const claude = StandInClaude.wired(t, { rules: 'read = { deny = "*.pem", ask = "private" }' });
    for (const file of ['a-1-b:c.pem', 'private/note', 'open.txt']) claude.scratch.write(file, '');
    fs.symlinkSync('.env', claude.scratch.path('link'));
    const grep = (result, more) => claude.after('Grep', { pattern: 'x', ...more }, result);

    const lines = ['.env:1:x', '--', 'a-1-b:c.pem-2-x', 'open.txt:3:see .env:x', 'link:1:x'];
    const content = [...lines, 'private/note:x'].join('\n');
    assert.deepEqual(await grep({ mode: 'content', filenames: [], content, numLines: 6 }), {
      ...{ mode: 'content', filenames: [] },
      ...{ content: 'open.txt:3:see .env:x', numLines: 1 },
    });
    assert.deepEqual(await grep({ filenames: ['.env', 'open.txt'], numFiles: 2 }), {
      ...{ filenames: ['open.txt'], numFiles: 1 },
    });
    const counts = { mode: 'count', filenames: [], content: '.env:5\nopen.txt:2', numMatches: 7 };
    assert.equal((await grep(counts)).numMatches, 2);
    const approved = { mode: 'content', filenames: [], content: 'private/note:x' };
    assert.deepEqual(await grep(approved, { path: 'private' }), approved);
  });

  test('has secrets masked, and the mark cannot be saved over one', async (t) => {
    const claude = StandInClaude.wired(t);
    const content = `key = ${dotenvSecret}`;
    claude.scratch.write('a.txt', content);
    const { file } = await claude.after('Read', { file_path: 'a.txt' }, fileWith(content));
    assert.match(file.content, /^key = \[masked\]\n.*stands for a secret/);
    const write = await claude.before('Write', { file_path: 'a.txt', content: 'key = [masked]' });
    assert.equal(write.says, 'deny');
  });

  test('passes the after-hooks, which can rewrite or withhold it', async (t) => {
    const filter = `if .result.content[0].text == "bad" then {deny: "not this"}
      else {result: {content: [{type: "text", text: (.arguments.file_path + " checked")}]}} end`;
    const rules = `[[hooks.after]]\ntool = "host:*:Read"\ncommand = ["jq", '''${filter}''']`;
    const claude = StandInClaude.wired(t, { rules });
    const read = async (content) =>
      (await claude.after('Read', { file_path: 'a.txt' }, fileWith(content))).file.content;
    assert.equal(await read('good'), 'a.txt checked');
    assert.match(await read('bad'), /not this/);
    const untouched = { stdout: 'bad', stderr: '' };
    assert.deepEqual(await claude.after('Bash', { command: 'ls' }, untouched), untouched);
  });
});

describe("the agent's own file tools", needsSandbox, () => {
  test('find the /tmp of its commands', async (t) => {
    const claude = StandInClaude.wired(t);
    const file = `/tmp/${randomUUID()}`;
    const { says, args } = await claude.before('Write', { file_path: file, content: 'echo hello' });
    assert.equal(says, 'allow');
    fs.writeFileSync(args.file_path, args.content);

    assert.equal(await claude.output(`sh ${file}`), 'hello\n');
    const result = await claude.after('Write', args, { type: 'create', filePath: args.file_path });
    assert.equal(result.filePath, file);
    assert.ok(!fs.existsSync(file));
  });

  test('follow no link that a command put there', async (t) => {
    const claude = StandInClaude.wired(t);
    const link = `/tmp/${randomUUID()}`;
    claude.scratch.write('link.sh', `ln -s ${claude.scratch.home}/.ssh ${link}`);
    await claude.output('sh link.sh');
    const { says, reason } = await claude.before('Read', { file_path: `${link}/id_ed25519` });
    assert.equal(says, 'blocked');
    assert.match(reason, /through a link/);
  });
});
