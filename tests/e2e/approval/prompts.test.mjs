// Prompts, and how far an answer reaches.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { Agent, assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import {
  labelRule,
  redefiner,
  testEachSource,
  testEachSourceBut,
  toolsRule,
  trustWith,
} from '../support/sources.mjs';
import { until } from '../support/wait.mjs';

// Connects under a policy that asks about the subject and allows the control.
async function start(source, { rules = '', ...options } = {}) {
  const { subject, control } = source;
  trustWith(source, toolsRule('ask', subject), toolsRule('allow', control, redefiner), rules);
  return connect(source, options);
}

async function connect(source, options) {
  const agent = await Agent.connect(source.scratch, options);
  const mark = (label, callOptions) => agent.call(...source.subject.with(label), callOptions);
  return {
    agent,
    mark,
    // Resolves to the open prompt of a new call, with that call as `call`.
    async hold(label) {
      const held = agent.holdPrompt();
      const call = mark(label);
      return { ...(await held), call };
    },
    // A call that was forwarded by mistake has run by the time that the control returns.
    async marksAfterControl() {
      assertSucceeded(await agent.call(...source.control.with('control')));
      return source.marks();
    },
  };
}

describe('a prompt', () => {
  testEachSource('shows the identity, arguments and rule, and lists deny first', async (source) => {
    const { agent, mark } = await start(source);
    await mark('some text');

    const [prompt] = agent.prompts;
    for (const part of [source.subject.identity, 'some text', 'toolgate.toml:1']) {
      assert.ok(prompt.message.includes(part), `no ${part} in: ${prompt.message}`);
    }
    assert.deepEqual(prompt.requestedSchema.required, ['decision']);
    assert.deepEqual(choicesOf(prompt).slice(0, 4), ['deny', 'once', 'session', 'always']);
  });

  testEachSource('makes control characters visible and cuts long values', async (source) => {
    const { agent, mark } = await start(source);
    const hidden = ['\x1b', '\r', '\u202e'];
    await mark(`start${hidden.join('')}${'x'.repeat(100_000)}`);

    const [{ message }] = agent.prompts;
    assert.match(message, /start/);
    assert.deepEqual(hidden.filter((character) => message.includes(character)), []);
    assert.ok(message.length < 10_000);
  });

  testEachSource('under `remember = false` takes no answer but deny and once', async (source) => {
    const rule = `${labelRule('ask', source.subject, '*')}\nremember = false`;
    const { agent, mark, marksAfterControl } = await start(source, { rules: rule });
    agent.willAnswer('always', 'once');

    assertFailed(await mark('not offered'));
    assertSucceeded(await mark('offered'));
    assert.deepEqual(choicesOf(agent.prompts[0]), ['deny', 'once']);
    assert.deepEqual(await marksAfterControl(), ['offered', 'control']);
    assert.deepEqual(source.scratch.grants(), []);
  });

  testEachSource('sends progress while it is open', async (source) => {
    const { agent, mark } = await start(source);
    let progressed = false;
    const prompt = agent.holdPrompt();
    const call = mark('slow user', { onprogress: () => (progressed = true) });

    await until('progress', () => progressed);
    (await prompt).answer('once');
    assertSucceeded(await call);
  });
});

describe('invariant 3: a call that is not approved has no side effect', () => {
  testEachSource('every answer that is not an approval refuses', async (source) => {
    const { agent, mark, marksAfterControl } = await start(source);
    const answers = [
      'deny',
      'yes please',
      { action: 'accept', content: {} },
      { action: 'decline', content: { decision: 'once' } },
      { action: 'cancel' },
    ];
    agent.willAnswer(...answers);

    for (const answer of answers) assertFailed(await mark(JSON.stringify(answer)));
    assert.equal(agent.prompts.length, answers.length);
    assert.deepEqual(await marksAfterControl(), ['control']);
  });

  testEachSource('an agent that cannot prompt is told how to approve', async (source) => {
    const { mark, marksAfterControl } = await start(source, { capabilities: {} });

    assertFailed(await mark('headless'), source.subject.identity, /approve|allow/i);
    assert.deepEqual(await marksAfterControl(), ['control']);
  });

  testEachSource('an open prompt holds its own call and no other', async (source) => {
    const { agent, mark, marksAfterControl } = await start(source);
    const held = agent.holdPrompt();
    const call = mark('held');
    const prompt = await held;

    assert.deepEqual(await marksAfterControl(), ['control']);
    prompt.answer('once');
    assertSucceeded(await call);
    assert.deepEqual(source.marks(), ['control', 'held']);
  });

  testEachSource('after `ask_timeout` the call is refused', async (source) => {
    const { agent, mark, marksAfterControl } = await start(source, { rules: 'ask_timeout = "1s"' });
    const held = agent.holdPrompt();

    assertFailed(await mark('late'), source.subject.identity, /approve|allow/i);
    (await held).answer('once');
    assert.deepEqual(await marksAfterControl(), ['control']);
  });

  testEachSource('cancelling a call withdraws its prompt', async (source) => {
    const { agent, mark, marksAfterControl } = await start(source);
    const cancellation = new AbortController();
    const held = agent.holdPrompt();
    const call = mark('cancelled', { signal: cancellation.signal });
    const prompt = await held;

    cancellation.abort();
    await assert.rejects(call);
    await prompt.withdrawn();
    assert.deepEqual(await marksAfterControl(), ['control']);
  });
});

describe('invariant 4: one call, one prompt', () => {
  testEachSource('after `once` the same call asks again', async (source) => {
    const { agent, mark, marksAfterControl } = await start(source);
    agent.willAnswer('once');

    assertSucceeded(await mark('same'));
    assert.equal(agent.prompts.length, 1);
    assertFailed(await mark('same'));
    assert.equal(agent.prompts.length, 2);
    assert.deepEqual(await marksAfterControl(), ['same', 'control']);
  });

  testEachSource('`once` does not release an identical call that is waiting', async (source) => {
    const { hold, marksAfterControl } = await start(source);
    const [first, second] = [await hold('twin'), await hold('twin')];

    first.answer('once');
    assertSucceeded(await first.call);
    second.answer('deny');
    assertFailed(await second.call);
    assert.deepEqual(await marksAfterControl(), ['twin', 'control']);
  });

  testEachSource('`session` releases the waiting calls that it covers', async (source) => {
    const { hold } = await start(source);
    const [first, second] = [await hold('a'), await hold('b')];

    first.answer('session');
    (await Promise.all([first.call, second.call])).forEach(assertSucceeded);
    await second.withdrawn();
    assert.deepEqual(source.marks().sort(), ['a', 'b']);
  });
});

describe('invariant 5: a grant only answers an ask', () => {
  const testEachChangeable = testEachSourceBut('built-in tool');

  // Grants `decision`, and shows that the grant works before a test takes it away.
  async function granted(source, decision) {
    const session = await start(source);
    session.agent.willAnswer(decision);
    assertSucceeded(await session.mark('asked'));
    assertSucceeded(await session.mark('granted'));
    assert.equal(session.agent.prompts.length, 1);
    return session;
  }

  async function assertNoLongerRuns({ mark, marksAfterControl }) {
    assertFailed(await mark('no longer'));
    assert.deepEqual(await marksAfterControl(), ['asked', 'granted', 'control']);
  }

  for (const decision of ['session', 'always']) {
    testEachSource(`a later deny beats \`${decision}\``, async (source) => {
      const session = await granted(source, decision);
      source.scratch.writeUserPolicy(toolsRule('deny', source.subject));
      await assertNoLongerRuns(session);
    });

    testEachChangeable(`a changed definition voids \`${decision}\``, async (source) => {
      const session = await granted(source, decision);
      await source.redefine(session.agent);
      await assertNoLongerRuns(session);
    });
  }

  testEachSource('`session` is useless in another session', async (source) => {
    await granted(source, 'session');
    await assertNoLongerRuns(await connect(source));
  });

  testEachSource('`always` holds in another session', async (source) => {
    await granted(source, 'always');
    const { mark } = await connect(source);

    assertSucceeded(await mark('later'));
    assert.deepEqual(source.marks(), ['asked', 'granted', 'later']);
  });

  testEachSource('`always` is useless in another project', async (source) => {
    await granted(source, 'always');
    source.scratch.write('../other/toolgate.toml', source.scratch.read('toolgate.toml'));
    source.scratch.output(['trust'], { cwd: '../other' });
    await assertNoLongerRuns(await connect(source, { cwd: '../other' }));
  });

  testEachChangeable('a changed command voids `always`', async (source) => {
    await granted(source, 'always');
    await assertNoLongerRuns(await start({ ...source, declaration: source.relocated }));
  });

  testEachSource('`grants revoke ID` reaches a running session', async (source) => {
    const session = await granted(source, 'always');
    const grants = source.scratch.grants();
    assert.deepEqual(grants.map((grant) => grant.identity), [source.subject.identity]);

    source.scratch.output(['grants', 'revoke', String(grants[0].id)]);
    await assertNoLongerRuns(session);
  });

  testEachSource('`grants revoke --all` leaves none', async (source) => {
    await granted(source, 'always');
    source.scratch.output(['grants', 'revoke', '--all']);

    assert.deepEqual(source.scratch.grants(), []);
    await assertNoLongerRuns(await connect(source));
  });

  test("`session` covers one tool, and `session-server` one server's", async (t) => {
    const scratch = new Scratch(t);
    const [one, two] = ['one', 'two'].map((name) => new FixtureServer(scratch, { name }));
    scratch.trustPolicy(one.declaration, two.declaration);
    const agent = await Agent.connect(scratch);
    agent.willAnswer('session', 'deny', 'session-server', 'deny');

    assertSucceeded(await agent.call('one__mark', { label: 'asked' }));
    assertFailed(await agent.call('one__control', { label: 'other tool' }));
    assertSucceeded(await agent.call('two__mark', { label: 'asked' }));
    assertSucceeded(await agent.call('two__control', { label: 'other tool' }));
    assertFailed(await agent.call('one__control', { label: 'other server' }));
    assert.deepEqual([one.marks(), two.marks()], [['asked'], ['asked', 'other tool']]);
  });
});
