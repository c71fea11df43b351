// Hooks run only for calls that may run, and can only narrow what does.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, textOf } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureHook, FixtureServer } from '../support/servers.mjs';
import { labelRule, testEachSource, toolsRule, trustWith } from '../support/sources.mjs';

// Connects with hooks on the subject. It is allowed, except with the labels "denied" and "asked".
async function start(source, stages) {
  const { scratch, subject, control } = source;
  const hooks = Object.entries(stages).map(([stage, options]) => [
    stage,
    new FixtureHook(scratch, stage, { tool: subject.identity, ...options }),
  ]);
  trustWith(
    source,
    toolsRule('allow', subject, control),
    labelRule('deny', subject, 'denied'),
    labelRule('ask', subject, 'asked'),
    ...hooks.map(([, hook]) => hook.declaration),
  );
  const agent = await Agent.connect(scratch);
  return {
    ...Object.fromEntries(hooks),
    agent,
    mark: (label) => agent.call(...subject.with(label)),
    async marksAfterControl() {
      assertSucceeded(await agent.call(...control.with('control')));
      return source.marks();
    },
  };
}

const rewrite = ({ subject }, label, added) => ({
  print: { arguments: { ...subject.args(label), ...added } },
});

function assertSaw(hook, { subject }, labels) {
  assert.deepEqual(hook.inputs().map((input) => input.arguments), labels.map(subject.args));
}

testEachSource('hooks read the call, and the result after it', async (source) => {
  const { before, after, mark, marksAfterControl } = await start(source, { before: {}, after: {} });
  const result = await mark('plain');

  assert.deepEqual(await marksAfterControl(), ['plain', 'control']);
  const [{ session }] = source.scratch.log();
  for (const hook of [before, after]) {
    const seen = hook.inputs().map((input) => [input.identity, input.arguments, input.session]);
    assert.deepEqual(seen, [[source.subject.identity, source.subject.args('plain'), session]]);
  }
  assert.deepEqual(after.inputs()[0].result, result);
});

describe('invariant 3: a denied or unanswered call fires no hook', () => {
  testEachSource('not for a call that a rule or the user denies', async (source) => {
    const { before, after, mark } = await start(source, { before: {}, after: {} });

    assertFailed(await mark('denied'));
    assertFailed(await mark('asked'));
    assertSucceeded(await mark('allowed'));
    for (const hook of [before, after]) assertSaw(hook, source, ['allowed']);
    assert.deepEqual(source.marks(), ['allowed']);
  });

  testEachSource('not until the prompt is answered', async (source) => {
    const { agent, before, mark } = await start(source, { before: {} });
    const held = agent.holdPrompt();
    const call = mark('asked');
    const prompt = await held;

    assertSucceeded(await mark('allowed'));
    assertSaw(before, source, ['allowed']);
    prompt.answer('once');
    assertSucceeded(await call);
    assertSaw(before, source, ['allowed', 'asked']);
    assert.equal(agent.prompts.length, 1);
  });
});

describe('invariant 6: a rewritten call is decided again', () => {
  testEachSource('and runs as rewritten if it is allowed', async (source) => {
    const { mark } = await start(source, { before: rewrite(source, 'rewritten') });

    assertSucceeded(await mark('original'));
    assert.deepEqual(source.marks(), ['rewritten']);
  });

  testEachSource('and is refused if it is denied', async (source) => {
    const before = rewrite(source, 'denied');
    const { mark, marksAfterControl } = await start(source, { before });

    assertFailed(await mark('original'), 'toolgate.toml:');
    assert.deepEqual(await marksAfterControl(), ['control']);
  });

  testEachSource('and is not covered by a `once` for other arguments', async (source) => {
    const before = rewrite(source, 'asked', { timeout_ms: 60_000 });
    const { agent, mark, marksAfterControl } = await start(source, { before });
    agent.willAnswer('once');

    assertFailed(await mark('asked'));
    assert.deepEqual(await marksAfterControl(), ['control']);
  });
});

describe('invariant 7: hooks refuse or rewrite, and never allow', () => {
  testEachSource('a rewrite does not rescue a denied or asked call', async (source) => {
    const before = rewrite(source, 'harmless');
    const { mark, marksAfterControl } = await start(source, { before });

    assertFailed(await mark('denied'));
    assertFailed(await mark('asked'));
    assert.deepEqual(await marksAfterControl(), ['control']);
  });

  for (const [behaviour, before, explanation] of [
    ['denies', { print: { deny: 'Not on Fridays.' } }, 'Not on Fridays.'],
    ['crashes', { status: 1 }, /hook/i],
    ['times out', { hang: true, timeout: '1s' }, /hook/i],
    ['prints what is not JSON', { print: 'ok' }, /hook/i],
    ['prints a verdict of its own', { print: { allow: true } }, /hook/i],
  ]) {
    testEachSource(`a hook that ${behaviour} refuses the call`, async (source) => {
      const { mark, marksAfterControl } = await start(source, { before });

      assertFailed(await mark('allowed'), explanation);
      assert.deepEqual(await marksAfterControl(), ['control']);
    });
  }

  testEachSource('an after-hook can replace the result', async (source) => {
    const result = { content: [{ type: 'text', text: 'redacted\n' }] };
    const { mark } = await start(source, { after: { print: { result } } });

    assert.deepEqual(await mark('allowed'), result);
    assert.deepEqual(source.marks(), ['allowed']);
  });

  testEachSource('an after-hook that crashes withholds the result', async (source) => {
    const { after, mark } = await start(source, { after: { status: 1 } });

    const text = assertFailed(await mark('allowed'), /hook/i);
    assert.ok(!text.includes(textOf(after.inputs()[0].result)));
  });
});

test("an after-hook sees a server's protocol error too", async (t) => {
  const scratch = new Scratch(t);
  const hook = new FixtureHook(scratch, 'after', { tool: '*', print: { deny: 'No.' } });
  const server = new FixtureServer(scratch);
  scratch.trustPolicy('tools.allow = "*"', server.declaration, hook.declaration);
  const agent = await Agent.connect(scratch);

  assert.doesNotMatch(assertFailed(await agent.call('fixture__reject'), 'No.'), /decoy/);
  assert.match(textOf(hook.inputs()[0].result), /decoy/);
});
