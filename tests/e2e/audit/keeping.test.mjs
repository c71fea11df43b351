// What the trail keeps, for how long, and how soon that is on the disk.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Agent, assertSucceeded } from '../support/agent.mjs';
import { HookCaller } from '../support/hook.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const trailFiles = (scratch) => fs.readdirSync(`${scratch.state}/audit`);
const trail = (scratch) =>
  trailFiles(scratch)
    .map((name) => scratch.read(`${scratch.state}/audit/${name}`))
    .join('');

function hookIn(t, ...policy) {
  const scratch = new Scratch(t);
  scratch.trustPolicy(...policy);
  return { scratch, hook: new HookCaller(scratch, 'claude') };
}

test('no secret of a command line is recorded, allowed or refused', async (t) => {
  const { scratch, hook } = hookIn(t, 'exec.default = "allow"', 'exec.deny = "mysql"');
  for (const line of [
    'git clone https://me:decoy1@host.test/a.git',
    'curl -H "Authorization: Bearer decoy2" https://host.test',
    'API_TOKEN=decoy3 npm test',
    'tool --password decoy4',
    'mysql -u root -pdecoy5',
    'echo decoy6 | docker login --password-stdin',
  ])
    await hook.shell(line);
  assert.doesNotMatch(trail(scratch), /decoy/);
  const calls = scratch.log();
  assert.equal(calls[2].arguments.command, 'API_TOKEN=[masked] npm test');
  assert.match(calls[4].detail, /mysql -u root -p\[masked\]/);
});

test('what is written to a denied file is not recorded', async (t) => {
  const { scratch, hook } = hookIn(t, 'read.deny = ".env"', 'write.deny = "keys"');
  const path = scratch.path('.env');
  await hook.call('Write', { file_path: path, content: 'A=decoy1' });
  await hook.call('Edit', { file_path: path, old_string: 'decoy2', new_string: 'decoy3' });
  await hook.call('Write', { file_path: scratch.path('keys/a b'), content: 'decoy4' });
  await hook.shell('echo A=decoy5 >> .env');
  await hook.shell('echo A=decoy7 >> keys/a');
  await hook.shell('curl -su bob:decoy8 -b id=decoy9 https://host.test');
  await hook.shell('cat > "$PWD/.env" <<END\nA=decoy6\nEND');
  await hook.call('Write', { file_path: scratch.path('notes'), content: 'kept' });
  assert.doesNotMatch(trail(scratch), /decoy/);
  const kept = scratch.log().map((call) => call.arguments);
  assert.deepEqual(kept[0], { file_path: path, content: '[10 bytes left out]' });
  assert.equal(kept[2].file_path, scratch.path('keys/a b'));
  assert.equal(kept.at(-1).content, 'kept');
});

test('past audit.size the oldest files go, and the trail says which', async (t) => {
  const { scratch, hook } = hookIn(t, 'audit.size = "1KiB"');
  const record = (session) => hook.shell(`echo ${'x'.repeat(2000)}`, { session });
  for (const session of ['a', 'b', 'c', 'd']) await record(session);
  const before = trailFiles(scratch);
  assert.equal(before.length, 4);
  assert.match(scratch.run(['lint']).stderr, /audit.size in toolgate.toml is ignored/);

  scratch.writeUserPolicy('audit.size = "10KiB"');
  await record('e');
  const gone = before.filter((name) => !trailFiles(scratch).includes(name));
  assert.deepEqual(gone, before.slice(0, gone.length));
  const [said] = scratch.log().filter((call) => call.identity === 'host::retention');
  assert.deepEqual(
    said.arguments.removed.map(({ file }) => file),
    gone,
  );
  assert.match(scratch.output(['log']), /audit.size is 10240 bytes, so the oldest files went/);
  scratch.output(['log', '--verify']);
});

const tracing = (scratch) => ['strace', '-fy', '-o', scratch.path('../trace'), '-e', 'fdatasync'];
const isSynced = (scratch) => scratch.lines('../trace').some((line) => /\.jsonl>/.test(line));

test('a running gate syncs its records by itself', async (t) => {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch, { sandbox: false });
  scratch.trustPolicy('tools.allow = "mcp:fixture"', server.declaration);
  const agent = await Agent.connect(scratch, { under: tracing(scratch) });
  assertSucceeded(await agent.call('fixture__mark', { label: 'a' }));
  await until('a sync', () => isSynced(scratch));
});

test("a hook's record is synced too", async (t) => {
  const { scratch, hook } = hookIn(t, 'read.deny = ".env"');
  await hook.shell('ls', { under: tracing(scratch) });
  assert.ok(isSynced(scratch));
});
