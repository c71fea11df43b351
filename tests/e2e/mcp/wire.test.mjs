// The bytes on both sides of the gate: what passes unchanged, and what is turned away.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { labelRule, testEachSourceBut, toolsRule, trustWith } from '../support/sources.mjs';
import { until } from '../support/wait.mjs';
import { callLine, Wire } from '../support/wire.mjs';

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const awkward =
  '{"z":123456789012345678901234567890, "a":[1e2,1.10,-0,9007199254740993],"l\\u0061bel":"\\/"}';

async function start(t) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy(toolsRule('allow', 'mcp:fixture'), server.declaration);
  const wire = await Wire.connect(scratch);

  // The gate still serves, and nothing ran before this.
  async function assertGoesOn() {
    assertSucceeded((await wire.call('fixture__control', { label: 'control' })).result);
    assert.deepEqual(server.marks(), ['control']);
  }
  return { server, wire, assertGoesOn };
}

describe('invariant 10: what is forwarded is what was judged', () => {
  test('arguments keep their big numbers, key order and escapes', async (t) => {
    const { server, wire } = await start(t);
    wire.sendLine(callLine(1, 'fixture__mark', awkward));

    assertSucceeded((await wire.next()).result);
    const [line] = server.receivedLines('tools/call');
    assert.ok(line.includes(awkward), line);
  });

  test('results keep theirs', async (t) => {
    const { wire } = await start(t);
    const result = `{"structuredContent":${awkward},"content":[]}`;

    const { line } = await wire.call('fixture__verbatim', { result });
    assert.ok(line.includes(result), line);
  });

  // A script's arguments are text within another call.
  const testEachDirectSource = testEachSourceBut('call from a script');

  testEachDirectSource('a key that could be read in two ways is refused', async (source) => {
    const { scratch, subject, control } = source;
    trustWith(source, toolsRule('allow', subject, control), labelRule('deny', subject, 'bad'));
    const wire = await Wire.connect(scratch);
    const call = (args) => callLine(1, subject.name, args);
    const { key } = subject;
    const [good, bad] = ['good', 'bad'].map((label) => JSON.stringify(subject.args(label)[key]));
    const escaped = key.replace('a', '\\u0061');

    for (const line of [
      call(`{"${key}":${good},"${key}":${bad}}`),
      call(`{"${key}":${good},"${escaped}":${bad}}`),
      call(`{"${escaped}":${bad}}`),
      call(`{"${key}":${good},"${key.replace('a', 'A')}":${bad}}`),
      call(`{"${key.toUpperCase()}":${bad}}`),
      call(`{"${key}":${good}},"Arguments":{"${key}":${bad}}`),
      call(`{"${key}":${good}},"NAME":"${control.name}"`),
    ]) {
      wire.sendLine(line);
      const reply = await wire.next();
      assert.ok(reply.error ?? reply.result.isError, `${line} was answered with ${reply.line}`);
    }
    assertSucceeded((await wire.call(...subject.with('control'))).result);
    assert.deepEqual(source.marks(), ['control']);
  });
});

test('ids come back as they were spelled', async (t) => {
  const { wire } = await start(t);

  for (const id of ['9007199254740993', '0', '-1', '"7"', '""', '"a \\"b\\" é"']) {
    wire.sendLine(callLine(id, 'fixture__mark', '{"label":"x"}'));
    const { line, result } = await wire.next();
    assertSucceeded(result);
    assert.ok(line.includes(`"id":${id},`) || line.endsWith(`"id":${id}}`), `${id}: ${line}`);
  }
});

test('a 20 MB result passes unchanged', async (t) => {
  const { wire } = await start(t);
  const { result } = await wire.call('fixture__large', { megabytes: 20 });

  // Not assert.equal, which would print both on failure.
  assert.ok(assertSucceeded(result) === '0123456789'.repeat(2_000_000));
});

describe('the agent gets a clear error, and the gate goes on, after', () => {
  const mark = (args) => callLine(7, 'fixture__mark', args);

  for (const [fault, { line, cause, id }] of Object.entries({
    'text that is not JSON': { line: () => 'hello', cause: /JSON/, id: null },
    'a message cut short': { line: () => mark('{"label":"x"}').slice(0, -1), cause: /JSON/ },
    'a NUL after a message': { line: () => `${mark('{"label":"x"}')}\0junk`, cause: /JSON/ },
    'invalid UTF-8': {
      line: () => Buffer.from(mark('{"label":"\xff"}'), 'latin1'),
      cause: /UTF-8/,
      id: 7,
    },
    'a duplicate key': { line: () => mark('{"label":"x","label":"y"}'), cause: /label/, id: 7 },
    '100,000 nested arrays': {
      line: () => mark(`{"label":${nested(100_000)}}`),
      cause: /128/,
      id: 7,
    },
    'a line past the limit': {
      line: () => mark(`{"label":"${'x'.repeat(64 << 20)}"}`),
      cause: /64 MiB/,
    },
    'JSON that is no message': { line: () => '42', cause: /object/, id: null },
    'an empty batch': { line: () => '[]', cause: /batch|empty/, id: null },
  })) {
    test(fault, async (t) => {
      const { wire, assertGoesOn } = await start(t);
      wire.sendLine(line());

      const reply = await wire.next();
      assert.ok([-32700, -32600].includes(reply.error?.code), reply.line);
      assert.match(reply.error.message, cause);
      if (id !== undefined) assert.equal(reply.id, id);
      await assertGoesOn();
    });
  }
});

describe("a server's unreadable reply fails that call, and the gate goes on, after", () => {
  for (const [fault, [tool, args, cause]] of Object.entries({
    'broken JSON': ['verbatim', { result: '{"content":[}' }, /JSON/],
    'invalid UTF-8': ['verbatim', { result: '{"content":[],"a":"\xff"}' }, /UTF-8/],
    'a duplicate key': ['verbatim', { result: '{"content":[],"content":[]}' }, /content/],
    '100,000 nested arrays': ['verbatim', { result: `{"content":${nested(100_000)}}` }, /128/],
    'a line past the limit': ['large', { megabytes: 68 }, /64 MiB/],
  })) {
    test(fault, async (t) => {
      const { wire, assertGoesOn } = await start(t);

      assertFailed((await wire.call(`fixture__${tool}`, args)).result, 'fixture', cause);
      await assertGoesOn();
    });
  }
});

test("a server's stray line is logged and skipped", async (t) => {
  const { wire, assertGoesOn } = await start(t);
  const { result } = await wire.call('fixture__stray', { line: 'Listening on stdio...' });

  assert.equal(assertSucceeded(result), 'done');
  await until('the line to be logged', () => /fixture.*Listening on stdio/.test(wire.stderr));
  await assertGoesOn();
  assert.deepEqual(wire.unread, []);
});
