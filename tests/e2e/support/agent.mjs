// An agent built on the official SDK's client, with a scripted user behind its prompts.
import assert from 'node:assert/strict';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

import { patience, until } from './wait.mjs';

const accept = (decision) => ({ action: 'accept', content: { decision } });

export class Agent {
  prompts = []; // The params of every elicitation so far.
  notifications = [];
  stderr = '';
  #answers = [];

  // By default to `toolgate serve`, as a client that can show prompts.
  static async connect(scratch, options = {}) {
    const { args = [], under = [], cwd = '.', capabilities = { elicitation: {} } } = options;
    const serve = [...scratch.asOwner, ...under, scratch.binary, 'serve', ...args];
    const [command, ...rest] = options.command ?? serve;
    const transport = new StdioClientTransport({
      command,
      args: rest,
      cwd: scratch.path(cwd),
      env: scratch.env,
      stderr: 'pipe',
    });
    const agent = new Agent(capabilities);
    transport.stderr.on('data', (chunk) => (agent.stderr += chunk));
    scratch.defer(() => agent.client.close());
    await agent.client.connect(transport, { timeout: patience }).catch((cause) => {
      throw new Error(`could not connect: ${agent.stderr}`, { cause });
    });
    return agent;
  }

  constructor(capabilities) {
    this.client = new Client({ name: 'test-agent', version: '1' }, { capabilities });
    this.client.fallbackNotificationHandler = (message) => this.notifications.push(message);
    if (!capabilities.elicitation) return;
    this.client.setRequestHandler(ElicitRequestSchema, ({ params }, request) => {
      this.prompts.push(params);
      return this.#answers.shift()?.(request) ?? accept('deny');
    });
  }

  // Queues answers to the next prompts: decisions, or whole results. Any other prompt is denied.
  willAnswer(...answers) {
    for (const answer of answers) {
      this.#answers.push(() => (typeof answer === 'string' ? accept(answer) : answer));
    }
  }

  // Leaves the next prompt open. Resolves, once it shows, to {id, answer(decision), withdrawn()}.
  holdPrompt() {
    let held;
    this.#answers.push(
      ({ signal, requestId }) =>
        new Promise((resolve) => {
          held = {
            id: requestId,
            answer: (decision) => resolve(accept(decision)),
            withdrawn: () => until('the prompt to be withdrawn', () => signal.aborted),
          };
        }),
    );
    return until('a prompt', () => held);
  }

  call(name, args = {}, options = {}) {
    const params = { name, arguments: args };
    return this.client.callTool(params, undefined, { timeout: patience, ...options });
  }

  async tools() {
    return (await this.client.listTools()).tools;
  }

  async toolNames() {
    return (await this.tools()).map((tool) => tool.name);
  }

  // The gate waits only a few seconds for the slower of two servers, and some add tools late.
  untilListed(...names) {
    return until(names.join(' and '), async () => {
      const listed = await this.toolNames();
      return names.every((name) => listed.includes(name));
    });
  }

  // The description of toolgate_status, or undefined while all is well.
  async status() {
    return (await this.tools()).find((tool) => tool.name === 'toolgate_status')?.description;
  }

  notified(method) {
    return this.notifications.filter((message) => message.method === `notifications/${method}`);
  }

  async untilToolsChange(action) {
    await this.tools();
    const before = this.notified('tools/list_changed').length;
    await action();
    await until('tools/list_changed', () => this.notified('tools/list_changed').length > before);
  }
}

export const choicesOf = (prompt) => prompt.requestedSchema.properties.decision.enum;

export const textOf = (result) => result.content.map((part) => part.text ?? '').join('\n');

// Each of these returns the result's text.
export function assertSucceeded(result) {
  assert.ok(!result.isError, `expected success, got: ${textOf(result)}`);
  return textOf(result);
}

export function assertFailed(result, ...patterns) {
  assert.equal(result.isError, true, `expected a failure, got: ${textOf(result)}`);
  for (const pattern of patterns) assert.match(textOf(result), new RegExp(pattern));
  return textOf(result);
}
