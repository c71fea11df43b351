// Commands that the policy declares as tools.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { assertBounded, declarePlugin, startHost } from '../support/host.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { secret } from '../support/sandbox.mjs';

const allowAll = 'tools.allow = "plugin:kit"';

// Prints each of its words in brackets.
const words = `[plugins.kit.words]
description = "Shows its words."
command = ["printf", "[%s]", "{text}", "--size={size}", "{mode}", "{items}"]

[plugins.kit.words.input_schema]
type = "object"
required = ["text"]
additionalProperties = false
properties.text = { type = "string" }
properties.size = { type = "integer", minimum = 1 }
properties.mode = { enum = ["quick", "full"], default = "quick" }
properties.items = { type = "array", items = { type = "string" } }`;

describe('a plugin', needsSandbox, () => {
  test('is listed as it was declared, asks by default, and can be called', async (t) => {
    const { scratch, agent } = await startHost(t, [words]);
    const { description, inputSchema } = (await agent.tools()).find(
      ({ name }) => name === 'kit__words',
    );
    assert.deepEqual([description, inputSchema.required], ['Shows its words.', ['text']]);

    const listed = scratch.report(['tools']).tools.find(({ name }) => name === 'kit__words');
    assert.deepEqual([listed.identity, listed.verdict], ['plugin:kit:words', 'ask']);
    scratch.writeUserPolicy(allowAll);
    assert.match(scratch.output(['call', listed.identity, '{"text": "a"}']), /^\[a\]\[quick\]/);
  });

  test('gets each argument as one word', async (t) => {
    const { scratch, agent } = await startHost(t, [allowAll, words]);
    const show = async (args) => assertSucceeded(await agent.call('kit__words', args));

    for (const text of [
      ...[`it's "quoted"`, 'a; touch ran', '$(touch ran) `touch ran`', 'a\ntouch ran'],
      ...['', ' two  words ', '* ~ $HOME \\', '{mode}'],
    ]) {
      assert.equal(await show({ text }), `[${text}][quick]`);
    }
    assert.ok(!scratch.exists('ran'));
    const all = { text: 'a', size: 2, mode: 'full', items: ['b c', 'd'] };
    assert.equal(await show(all), '[a][--size=2][full][b c][d]');
  });

  test('turns away arguments that do not fit, by name and with no prompt', async (t) => {
    const { agent } = await startHost(t, [words]);

    for (const [args, named] of [
      [{}, 'text'],
      [{ text: 1 }, 'text'],
      [{ text: 'a\0b' }, 'text'],
      [{ text: '-v' }, 'text.*option'],
      [{ text: 'a', size: 0 }, 'size'],
      [{ text: 'a', mode: 'other' }, 'mode'],
      [{ text: 'a', items: [{}] }, 'items'],
      [{ text: 'a', colour: 'red' }, 'colour'],
    ]) {
      assertFailed(await agent.call('kit__words', args), named);
      assert.deepEqual(agent.prompts, [], JSON.stringify(args));
    }
  });

  test('has its effects judged, and opened once they are approved', async (t) => {
    const properties = { from: { type: 'string' }, to: { type: 'string' } };
    const { scratch, agent } = await startHost(t, [
      allowAll,
      'write.allow = "src"',
      declarePlugin('kit.copy', ['cp', '{from}', '{to}'], { properties }),
      'effects = { read = "from", write = "to" }',
    ]);
    const copy = (from) => agent.call('kit__copy', { from, to: 'src/copy' });
    agent.willAnswer('deny', 'once');

    assertFailed(await copy('.env'), 'plugin:kit:copy', 'toolgate.toml:1');
    assertFailed(await copy('../outside/notes.txt'));
    assert.ok(!scratch.exists('src/copy'));
    assertSucceeded(await copy('../outside/notes.txt'));
    assert.deepEqual([scratch.read('src/copy'), agent.prompts.length], [secret, 2]);
  });

  for (const [fault, command, expected, setting = ''] of [
    ['fails', ['sh', '-c', 'echo why >&2; exit 4'], /^why\n+\[exited with status 4\]/],
    ['does not exist', ['no-such-program'], /no-such-program/],
    ['never exits', ['sleep', '600'], /\[timed out after 1 ?s/, 'timeout = "1s"'],
    ['prints without end', ['yes'], /left out.*256 MiB/s],
  ]) {
    test(`that ${fault} ends in a clear result`, async (t) => {
      const policy = [allowAll, declarePlugin('kit.faulty', command), setting];
      const { scratch, agent } = await startHost(t, policy);
      assertBounded(scratch, assertFailed(await agent.call('kit__faulty'), expected));
    });
  }
});
