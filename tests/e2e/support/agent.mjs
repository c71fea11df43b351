// An agent built on the official SDK's client, with a scripted user behind its prompts.
import assert from 'node:assert/strict';

import { clients } from './clients.mjs';
import { tokens } from './listener.mjs';
import { patience, until } from './wait.mjs';

const accept = (decision) => ({ action: 'accept', content: { decision } });

export class Agent {
  prompts = []; // The params of every elicitation so far.
  notifications = [];
  stderr = '';
  #answers = [];
  #sdk;

  // By default to `toolgate serve` on stdio, as a legacy client that can show prompts. With a
  // `listener` it connects to that, and sends `token` unless it is null.
  static async connect(scratch, options = {}) {
    const { era = 'legacy', capabilities = { elicitation: {} }, listener } = options;
    const agent = new Agent();
    agent.#sdk = await clients[era](capabilities, ({ params }, request) => {
      agent.prompts.push(params);
      return agent.#answers.shift()?.(request) ?? accept('deny');
    });
    agent.client = agent.#sdk.client;
    agent.client.fallbackNotificationHandler = (message) => agent.notifications.push(message);

    const opening = listener ? agent.#overHttp(options) : agent.#onStdio(scratch, options);
    scratch.defer(() => agent.client.close());
    await agent.client.connect(await opening, { timeout: patience }).catch((cause) => {
      throw new Error(`could not connect: ${(listener || agent).stderr}`, { cause });
    });
    return agent;
  }

  async #onStdio(scratch, { args = [], under = [], cwd = '.', ...options }) {
    const serve = [...scratch.asOwner, ...under, scratch.binary, 'serve', ...args];
    const [command, ...rest] = options.command ?? serve;
    const { StdioClientTransport } = await this.#sdk.stdio();
    const transport = new StdioClientTransport({
      command,
      args: rest,
      cwd: scratch.path(cwd),
      env: scratch.env,
      stderr: 'pipe',
    });
    transport.stderr.on('data', (chunk) => (this.stderr += chunk));
    return transport;
  }

  async #overHttp({ listener, token = tokens[0] }) {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const { StreamableHTTPClientTransport } = await this.#sdk.http();
    return new StreamableHTTPClientTransport(new URL(listener.url), { requestInit: { headers } });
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
    return this.#sdk.callTool({ name, arguments: args }, { timeout: patience, ...options });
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
