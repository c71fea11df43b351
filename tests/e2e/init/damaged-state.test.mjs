// A state.db that cannot be read stops calls, names the way out, and does not stop the way back.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { HookCaller } from '../support/hook.mjs';
import { WiringScratch } from '../support/wiring.mjs';

const damages = {
  'is no database': () => Buffer.from('This is not what was stored here.\n'.repeat(20)),
  'is cut short': (bytes) => bytes.subarray(0, 5000),
  'has lost its pages': (bytes) => bytes.fill(0xff, 4096),
};

for (const [name, damage] of Object.entries(damages)) {
  function damaged(t) {
    const scratch = new WiringScratch(t);
    scratch.write('~/.claude/settings.json', '{}\n');
    const before = scratch.snapshot();
    scratch.init();
    const file = `${scratch.state}/state.db`;
    scratch.write(file, damage(fs.readFileSync(file)));
    return { scratch, file, before };
  }

  test(`one that ${name} is named, with a way out that works`, async (t) => {
    const { scratch, file } = damaged(t);
    const hook = new HookCaller(scratch, 'claude');
    const { says, reason } = await hook.shell('ls');
    assert.equal(says, 'blocked');
    assert.ok(reason.includes(`${file} is damaged`), reason);
    assert.match(scratch.report(['doctor']).damage, /is damaged/);
    assert.match(scratch.output(['doctor']), /^Every call is refused.*is damaged.*hook installed/s);

    const [, from, to] = reason.match(/run `mv (\S+) (\S+)`/);
    fs.renameSync(from, to);
    scratch.output(['trust']);
    assert.equal((await hook.call('Read', { file_path: 'a' })).says, 'allow');
    assert.equal(scratch.report(['doctor']).damage, null);
  });

  test(`init --undo works with one that ${name}, and leaves it as it is`, (t) => {
    const { scratch, file, before } = damaged(t);
    const stored = fs.readFileSync(file);
    scratch.init('--undo');
    assert.deepEqual(scratch.snapshot(), before);
    assert.deepEqual(fs.readFileSync(file), stored);
  });
}
