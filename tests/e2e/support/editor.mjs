// An editor that speaks the Language Server Protocol to `toolgate lsp`, and a gate that asks it.
import { pathToFileURL } from 'node:url';

import { Agent } from './agent.mjs';
import { boardFiles } from './approver.mjs';
import { Scratch } from './scratch.mjs';
import { FixtureServer } from './servers.mjs';
import { until } from './wait.mjs';

export const uriOf = (file) => pathToFileURL(file).href;

export const hostileText =
  '\x1b[2J\u202egnp.exe [docs](command:workbench.action.quit) <img src=x> &#x202e;';

// Resolves to what `start` gives, once gates can see one more approver.
export async function asApprover(scratch, start) {
  const others = boardFiles(scratch, 'approver');
  const started = await start();
  await until('the editor to be an approver', () =>
    boardFiles(scratch, 'approver').some((name) => !others.includes(name)),
  );
  return started;
}

// A gate that asks about `mark`, for an agent that cannot show prompts.
export async function askingGate(t, ...policy) {
  const scratch = new Scratch(t);
  const server = new FixtureServer(scratch);
  scratch.trustPolicy('tools.allow = "mcp:fixture:control"', ...policy, server.declaration);
  const agent = await Agent.connect(scratch, { capabilities: {} });
  await agent.untilListed('fixture__mark');
  return {
    scratch,
    agent,
    mark(label) {
      const call = agent.call('fixture__mark', { label });
      call.catch(() => {}); // One that gets no answer ends with the test.
      return call;
    },
    // A call that was forwarded by mistake has run by the time that the control returns.
    async marksAfterControl() {
      await agent.call('fixture__control', { label: 'control' });
      return server.marks();
    },
  };
}

export class Editor {
  received = [];
  #lastId = 0;
  #taken = new Set();

  static start(scratch, { folders = [scratch.project], ...params } = {}) {
    return asApprover(scratch, async () => {
      const editor = new Editor(scratch);
      const workspaceFolders = folders.map((folder) => ({ uri: uriOf(folder), name: 'folder' }));
      await editor.request('initialize', { capabilities: {}, workspaceFolders, ...params });
      editor.notify('initialized', {});
      return editor;
    });
  }

  constructor(scratch) {
    this.child = scratch.start(['lsp']);
    let pending = '';
    this.child.stdout.setEncoding('latin1').on('data', (chunk) => {
      pending += chunk;
      for (let head; (head = /^Content-Length: (\d+)\r\n\r\n/.exec(pending)); ) {
        const end = head[0].length + Number(head[1]);
        if (pending.length < end) break;
        this.received.push(JSON.parse(Buffer.from(pending.slice(head[0].length, end), 'latin1')));
        pending = pending.slice(end);
      }
    });
  }

  send(message) {
    const body = JSON.stringify({ jsonrpc: '2.0', ...message });
    this.child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  notify(method, params) {
    this.send({ method, params });
  }

  async request(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    const isReply = (message) => message.id === id && !message.method;
    const { result, error } = await until(method, () => this.received.find(isReply));
    if (error) throw new Error(error.message);
    return result;
  }

  all(method) {
    return this.received.filter((message) => message.method === method);
  }

  // The next request or notification of this kind, with `reply(result)`.
  async next(method) {
    const message = await until(method, () => this.all(method).find((m) => !this.#taken.has(m)));
    this.#taken.add(message);
    return { ...message, reply: (result) => this.send({ id: message.id, result }) };
  }

  // Resolves to its diagnostics.
  async open(file, text) {
    const textDocument = { uri: uriOf(file), languageId: 'toml', version: 1, text };
    this.notify('textDocument/didOpen', { textDocument });
    return (await this.next('textDocument/publishDiagnostics')).params.diagnostics;
  }
}
