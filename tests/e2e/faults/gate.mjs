// One `toolgate serve` and its agent, which counts the replies to each request.
import { once } from 'node:events';
import fs from 'node:fs';
import readline from 'node:readline';

export class Gate {
  waiting = new Map(); // Calls with no reply yet, by id.
  problems = [];
  isReady = false;
  hasEnded = false;
  wasKilled = false;
  isDeaf = false;
  stderr = '';
  #process;
  #lines;
  #onChange;

  constructor(scratch, onChange) {
    this.#onChange = onChange;
    this.#process = scratch.start(['serve']);
    this.#process.stdin.on('error', () => {}); // It may have been killed.
    this.#process.stderr.on('data', (text) => (this.stderr = `${this.stderr}${text}`.slice(-2000)));
    this.#lines = readline.createInterface({ input: this.#process.stdout });
    this.#lines.on('line', (line) => this.#receive(line));
    this.ended = once(this.#process, 'close').then(([status]) => {
      this.hasEnded = true;
      onChange();
      return status;
    });
    const clientInfo = { name: 'faults', version: '1' };
    const params = { protocolVersion: '2025-11-25', capabilities: { elicitation: {} }, clientInfo };
    this.#send({ id: 'hello', method: 'initialize', params });
  }

  #send(message) {
    this.#process.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  #receive(line) {
    if (this.wasKilled) return; // Its last line may be cut.
    const { id, method, params, result } = JSON.parse(line);
    if (method === 'elicitation/create') return this.#answer(id, params.message);
    if (method !== undefined) return;
    if (id === 'hello') {
      this.#send({ method: 'notifications/initialized' });
      this.isReady = true;
    } else if (this.waiting.has(id)) {
      const ran = /^ran (\d+)/.exec(result?.content[0].text)?.[1];
      if (ran && Number(ran) !== id) this.problems.push(`call ${id} got the result of ${ran}`);
      this.waiting.get(id).onReply(ran !== undefined);
      this.waiting.delete(id);
    } else {
      this.problems.push(`a reply that no request waits for: ${line}`);
    }
    this.#onChange();
  }

  #answer(id, prompt) {
    const call = this.waiting.get(Number(/call: (\d+)/.exec(prompt)?.[1]));
    this.#send({ id, result: { action: 'accept', content: { decision: call?.answer ?? 'deny' } } });
  }

  call(call) {
    this.waiting.set(call.id, call);
    this.#send({ id: call.id, method: 'tools/call', params: { name: call.tool, arguments: call.args } });
  }

  stopReading(milliseconds) {
    this.isDeaf = true;
    this.#lines.pause();
    setTimeout(() => {
      this.isDeaf = false;
      if (!this.hasEnded) this.#lines.resume();
    }, milliseconds);
  }

  kill() {
    this.wasKilled = true;
    this.isReady = false;
    this.#process.kill('SIGKILL');
  }

  descriptors() {
    return fs.readdirSync(`/proc/${this.#process.pid}/fd`).length;
  }

  // Resolves to its exit status.
  close() {
    this.isReady = false;
    this.#process.stdin.end();
    return this.ended;
  }
}
