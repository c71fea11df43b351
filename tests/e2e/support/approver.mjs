// A front end on `toolgate approve --json`.
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';

import { until } from './wait.mjs';

// The names of the prompt board's files of one kind, such as "prompt" or "approver".
export function boardFiles(scratch, kind) {
  const folder = path.join(scratch.state, 'prompts');
  return scratch.exists(folder)
    ? fs.readdirSync(folder).filter((name) => name.split('.')[1] === kind)
    : [];
}

// The prompts that are open now.
export function openPrompts(scratch, ...args) {
  const lines = scratch.output(['approve', '--json', ...args]).split('\n');
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

// Answers with an approver that is gone afterwards.
export function answerLater(scratch, { id }, decision, note) {
  scratch.output(['approve', '--json'], { input: `${JSON.stringify({ id, decision, note })}\n` });
}

export class Approver {
  lines = [];
  prompts = [];
  withdrawn = [];
  stderr = '';
  #child;
  #taken = 0;

  // Resolves once gates can see it.
  static async start(scratch, ...args) {
    const others = boardFiles(scratch, 'approver');
    const approver = new Approver(scratch.start(['approve', '--json', '--withdrawals', ...args]));
    await until('the approver', () =>
      boardFiles(scratch, 'approver').some((name) => !others.includes(name)),
    );
    return approver;
  }

  constructor(child) {
    this.#child = child;
    child.stderr.on('data', (chunk) => (this.stderr += chunk));
    readline.createInterface({ input: child.stdout }).on('line', (line) => {
      const message = JSON.parse(line);
      this.lines.push(line);
      if (message.withdrawn) this.withdrawn.push(message.id);
      else this.prompts.push(message);
    });
  }

  async next() {
    const index = this.#taken++;
    return until('a posted prompt', () => this.prompts[index]);
  }

  send(line) {
    this.#child.stdin.write(`${line}\n`);
  }

  answer({ id }, decision, note) {
    this.send(JSON.stringify({ id, decision, note }));
  }

  untilWithdrawn({ id }) {
    return until('the withdrawal', () => this.withdrawn.includes(id));
  }

  // Resolves once it has handled every line.
  finish() {
    this.#child.stdin.end();
    return once(this.#child, 'close');
  }

  kill() {
    this.#child.kill('SIGKILL');
    return once(this.#child, 'exit');
  }
}
