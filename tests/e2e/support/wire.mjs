// A client that writes and reads the gate's lines itself, for what an SDK would hide or refuse.
import readline from 'node:readline';

import { until } from './wait.mjs';

export class Wire {
  unread = []; // Messages that `next` has not taken. Each holds its own text as `line`.
  stderr = '';
  #ended = false;
  #lastId = 1000;

  static async connect(scratch, options) {
    const wire = new Wire(scratch, options);
    await wire.initialize();
    return wire;
  }

  constructor(scratch, options) {
    this.process = scratch.start(['serve'], options);
    this.process.stderr.on('data', (chunk) => (this.stderr += chunk));
    this.process.on('close', () => (this.#ended = true));
    readline.createInterface({ input: this.process.stdout }).on('line', (line) => {
      this.unread.push(Object.assign(JSON.parse(line), { line }));
    });
  }

  async initialize(protocolVersion = '2025-11-25') {
    const clientInfo = { name: 'test-wire', version: '1' };
    const params = { protocolVersion, capabilities: {}, clientInfo };
    const { result } = await this.request('initialize', params);
    this.send({ method: 'notifications/initialized' });
    return result;
  }

  sendLine(textOrBytes) {
    this.process.stdin.write(textOrBytes);
    this.process.stdin.write('\n');
  }

  send(message) {
    this.sendLine(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }

  // Takes the first message that matches; by default, the first that is not a notification.
  next(matches = (message) => message.method === undefined) {
    return until('a message from the gate', () => {
      const index = this.unread.findIndex(matches);
      if (index >= 0) return this.unread.splice(index, 1)[0];
      if (this.#ended) throw new Error(`the gate ended: ${this.stderr}`);
    });
  }

  request(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params });
    return this.next((message) => message.id === id && message.method === undefined);
  }

  call(name, args = {}) {
    return this.request('tools/call', { name, arguments: args });
  }

  // Closes the gate's input, and resolves to its exit status.
  async close() {
    this.process.stdin.end();
    await until('the gate to exit', () => this.#ended);
    return this.process.exitCode;
  }
}

// A tools/call whose id and arguments are spelled exactly as given.
export function callLine(id, name, args) {
  const params = `{"name":"${name}","arguments":${args}}`;
  return `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":${params}}`;
}
