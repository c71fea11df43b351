// An editor built on the official ACP SDK, with a scripted person behind its prompts.
import { execFile } from 'node:child_process';
import { Readable, Writable } from 'node:stream';

import * as acp from '@agentclientprotocol/sdk';

import { until } from '../../support/wait.mjs';
import { runLimit } from './cli.mjs';

export class AcpEditor {
  prompts = []; // The params of each request for permission, with its `signal`.
  answers = []; // For the next ones: an option's id, or "hold". Any other is denied.
  reads = [];
  updates = [];
  stderr = '';
  #terminals = [];

  // `under` is a command that runs the gate.
  static async start(scratch, agent, { under, mcpServers = [] } = {}) {
    const editor = new AcpEditor(scratch, scratch.start(['acp', '--', ...agent], { under }));
    const clientCapabilities = { fs: { readTextFile: true, writeTextFile: true }, terminal: true };
    await editor.agent.request('initialize', { protocolVersion: 1, clientCapabilities });
    editor.newSession = async () => {
      const made = await editor.agent.request('session/new', { cwd: scratch.project, mcpServers });
      editor.sessionId = made.sessionId;
    };
    await editor.newSession();
    return editor;
  }

  constructor(scratch, child) {
    child.stderr.on('data', (chunk) => (this.stderr += chunk));
    const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
    const connection = acp
      .client({ name: 'test-editor' })
      .onNotification('session/update', ({ params }) => this.updates.push(params.update))
      .onRequest('session/request_permission', (request) => this.#answer(request))
      .onRequest('fs/read_text_file', ({ params }) => {
        this.reads.push(params.path);
        if (!scratch.exists(params.path)) throw acp.RequestError.resourceNotFound(params.path);
        return { content: scratch.read(params.path) };
      })
      .onRequest(
        'fs/write_text_file',
        ({ params }) => scratch.write(params.path, params.content) ?? {},
      )
      .onRequest('terminal/create', ({ params }) => this.#startTerminal(scratch, params))
      .onRequest('terminal/wait_for_exit', ({ params }) => this.#terminals[params.terminalId])
      .connect(stream);
    this.agent = connection.agent;
    scratch.defer(() => connection.close());
  }

  async #answer({ params, signal }) {
    this.prompts.push({ ...params, signal });
    const optionId = this.answers.shift() ?? 'deny';
    if (optionId !== 'hold') return { outcome: { outcome: 'selected', optionId } };
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    return { outcome: { outcome: 'cancelled' } };
  }

  #startTerminal(scratch, { command, args, cwd, env = [] }) {
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const options = { ...scratch.spawnOptions(cwd), env: { ...scratch.env, ...variables } };
    const ending = new Promise((resolve) => {
      execFile(command, args, options, (error, _, stderr) => {
        this.stderr += stderr;
        resolve({ exitCode: error?.code ?? 0 });
      });
    });
    return { terminalId: String(this.#terminals.push(ending) - 1) };
  }

  // Resolves at the end of the turn.
  prompt(text) {
    const prompt = [{ type: 'text', text }];
    return this.agent.request('session/prompt', { sessionId: this.sessionId, prompt });
  }

  async cancelAtPrompt(text) {
    const known = this.prompts.length;
    this.answers.push('hold');
    const turn = this.prompt(text);
    const prompt = await until('a prompt', () => this.prompts[known], runLimit);
    await this.agent.notify('session/cancel', { sessionId: this.sessionId });
    await until('its withdrawal', () => prompt.signal.aborted);
    return turn;
  }
}
