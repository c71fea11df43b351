// A prompt to a modern agent ends the call, and its state is all that ties the answer to it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded, choicesOf } from '../support/agent.mjs';
import { HttpWire, Listener, tokens } from '../support/listener.mjs';
import { answerTo, modernMeta } from '../support/modern.mjs';
import { Scratch } from '../support/scratch.mjs';
import { FixtureServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';
import { Wire } from '../support/wire.mjs';

// Each resolves to two clients that have nothing in common but the project.
const transports = {
  stdio: (scratch) => [new Wire(scratch), new Wire(scratch)],
  async HTTP(scratch) {
    const listener = await Listener.start(scratch);
    return Promise.all(tokens.map((token) => HttpWire.connect(listener, 'modern', { token })));
  },
};

async function start(t, connect, settings = '') {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch, { aliases: ['other'] });
  scratch.trustPolicy(settings, 'tools.allow = ["mcp:fixture:control"]', server.declaration);
  const [mark, markAsStranger] = (await connect(scratch)).map((wire) => (label, changes) => {
    const params = { name: 'fixture__mark', arguments: { label }, _meta: modernMeta() };
    return wire.request('tools/call', { ...params, ...changes });
  });
  return {
    scratch,
    mark,
    markAsStranger,
    async prompt(label) {
      const { result, error } = await mark(label);
      assert.equal(result?.resultType, 'input_required', JSON.stringify(result ?? error));
      return result;
    },
    // A call that was forwarded by mistake has run by the time that the control returns.
    async marksAfterControl() {
      assertSucceeded((await mark('control', { name: 'fixture__control' })).result);
      return server.marks();
    },
  };
}

function assertInvalid({ result, error }) {
  assert.equal(error?.code, -32602, JSON.stringify(result ?? error));
}

for (const [transport, connect] of Object.entries(transports)) {
  describe(`approval state on ${transport}`, () => {
    test('runs the call once, and a replay runs nothing', async (t) => {
      const { mark, prompt, marksAfterControl } = await start(t, connect);
      const asked = await prompt('x');
      assert.deepEqual(Object.keys(asked.inputRequests), ['toolgate']);
      assert.ok(choicesOf(asked.inputRequests.toolgate.params).includes('once'));
      assert.deepEqual(await marksAfterControl(), ['control']);

      const retry = () => mark('x', answerTo(asked, 'once'));
      const replies = await Promise.all([retry(), retry()]);
      assertSucceeded(replies.find(({ result }) => result).result);
      assertInvalid(replies.find(({ error }) => error) ?? replies[1]);
      assertInvalid(await retry());
      assert.deepEqual(await marksAfterControl(), ['control', 'x', 'control']);
    });

    test('starts nothing before its retry, whatever is granted meanwhile', async (t) => {
      const { mark, prompt, marksAfterControl } = await start(t, connect);
      const [kept, denied] = [await prompt('kept'), await prompt('denied')];
      await prompt('abandoned');
      assertSucceeded((await mark('anew', answerTo(await prompt('anew'), 'session'))).result);
      assert.deepEqual(await marksAfterControl(), ['anew', 'control']);

      assertFailed((await mark('denied', answerTo(denied, 'deny'))).result);
      assertSucceeded((await mark('kept', answerTo(kept, 'once'))).result);
      assert.deepEqual(await marksAfterControl(), ['anew', 'control', 'kept', 'control']);
    });

    test('is spent by a refusal too', async (t) => {
      const { mark, prompt, marksAfterControl } = await start(t, connect);
      const asked = await prompt('x');

      assertFailed((await mark('x', answerTo(asked, 'deny'))).result);
      assertInvalid(await mark('x', answerTo(asked, 'once')));
      assert.deepEqual(await marksAfterControl(), ['control']);
    });

    test('runs nothing once it, the arguments or the tool are altered', async (t) => {
      const { mark, prompt, marksAfterControl } = await start(t, connect);
      const alterations = [
        (state) => ({ requestState: state.slice(0, -1) + (state.endsWith('0') ? '1' : '0') }),
        (state) => ({ requestState: state.slice(0, -1) }),
        (state) => ({ requestState: `${state}0` }),
        (state) => ({ requestState: [state] }),
        () => ({ arguments: { label: 'altered' } }),
        () => ({ arguments: { label: 'x', more: true } }),
        () => ({ name: 'fixture__other' }),
      ];

      for (const alter of alterations) {
        const asked = await prompt('x');
        const answer = answerTo(asked, 'once');
        assertInvalid(await mark('x', { ...answer, ...alter(asked.requestState) }));
      }
      assertSucceeded((await mark('intact', answerTo(await prompt('intact'), 'once'))).result);
      assert.deepEqual(await marksAfterControl(), ['intact', 'control']);
    });

    test('is needed: an answer without it runs nothing', async (t) => {
      const { scratch, mark, prompt, marksAfterControl } = await start(t, connect);
      await mark('before a prompt', answerTo({}, 'always'));
      await prompt('x');
      await mark('x', answerTo({}, 'always'));

      assert.deepEqual(await marksAfterControl(), ['control']);
      assert.deepEqual(scratch.grants(), []);
    });

    test('is useless to another client', async (t) => {
      const { mark, markAsStranger, prompt, marksAfterControl } = await start(t, connect);
      const answer = answerTo(await prompt('x'), 'once');

      assertInvalid(await markAsStranger('x', answer));
      assert.deepEqual(await marksAfterControl(), ['control']);
      assertSucceeded((await mark('x', answer)).result);
    });

    test('expires with `ask_timeout`', async (t) => {
      const session = await start(t, connect, 'ask_timeout = "1s"');
      const asked = await session.prompt('late');
      await until('the refusal to be recorded', () => session.scratch.log().length > 0);

      const retry = () => session.mark('late', answerTo(asked, 'always'));
      assertFailed((await retry()).result, 'nobody answered');
      assertInvalid(await retry());
      assert.deepEqual(await session.marksAfterControl(), ['control']);
      assert.deepEqual(session.scratch.grants(), []);
    });
  });
}
