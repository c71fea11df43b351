// One `toolgate serve` and its agent, which counts the replies to each request.
import { once } from 'node:events';
import fs from 'node:fs';
import readline from 'node:readline';

function countBelow(id) {
  try {
    const children = fs.readFileSync(`/proc/${id}/task/${id}/children`, 'utf8').match(/\d+/g) ?? [];
    return children.reduce((count, child) => count + 1 + countBelow(child), 0);
  } catch {
    return 0; // It has just ended.
  }
}

export class Gate {
  waiting = new Map(); // Calls with no reply yet, by id.
  problems = [];
  isReady = false;
  hasEnded = false;
  wasKilled = false;
  mayFailToStart = false;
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
    const { id, method, params, result, error } = JSON.parse(line);
    if (method === 'elicitation/create') return this.#answer(id, params.message);
    if (method !== undefined) return;
    if (id === 'hello') {
      this.#send({ method: 'notifications/initialized' });
      this.isReady = true;
    } else if (this.waiting.has(id)) {
      const text = error?.message ?? result.content[0].text;
      const ran = /^ran (\d+)/.exec(text)?.[1];
      if (ran && Number(ran) !== id) this.problems.push(`call ${id} got the result of ${ran}`);
      this.waiting.get(id).onReply(ran !== undefined, error || result.isError ? text : undefined);
      this.waiting.delete(id);
    } else {
      this.problems.push(`a reply that no request waits for: ${line.slice(0, 200)}`);
    }
    this.#onChange();
  }

  #answer(id, prompt) {
    const call = this.waiting.get(Number(/call: (\d+)/.exec(prompt)?.[1]));
    this.#send({ id, result: { action: 'accept', content: { decision: call?.answer ?? 'deny' } } });
  }

  call(call) {
    const params = { name: call.tool, arguments: call.args };
    this.waiting.set(call.id, call);
    this.#send({ id: call.id, method: 'tools/call', params });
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

  // How many descriptors it has, and how many processes below it, with the unreaped ones.
  holdings() {
    const { pid } = this.#process;
    return { descriptors: fs.readdirSync(`/proc/${pid}/fd`).length, processes: countBelow(pid) };
  }

  // Resolves to its exit status.
  close() {
    this.isReady = false;
    this.#process.stdin.end();
    return this.ended;
  }
}
