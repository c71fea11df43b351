// Sends the calls through eight gates that share one state folder, and sets off the faults.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { makeCall, seededChoices } from './calls.mjs';
import { Gate } from './gate.mjs';

const gateCount = 8;
const callsInFlight = 16;
const userPolicies = { open: '', denying: 'tools.deny = ["mcp:*:toggled"]', broken: 'tools.deny = [' };
const serverFaults = ['server is killed', 'server hangs', 'server floods', 'server stops reading'];

export class Storm {
  gates = [];
  pastGates = [];
  calls = []; // Of each: its kind, whether it must not run, and whether its reply says that it ran.
  faultCounts = {};
  #scratch;
  #below;
  #total = 0;
  #callsPerFault = Infinity;
  #deck = [];
  #endFault = null; // Of a fault that lasts for some calls.
  #policy = { name: 'open' };
  #onQuiet = () => {};

  constructor(scratch, seed) {
    this.#scratch = scratch;
    this.#below = seededChoices(seed);
    this.#writePolicy('open');
    // A disk of its own, so that it can fill.
    scratch.makeFolder(scratch.state);
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=250M,mode=700', 'state', scratch.state]);
    scratch.defer(() => execFileSync('umount', ['--lazy', scratch.state]));
  }

  // Resolves when `count` more calls have been sent, and each living gate has answered all.
  send(count, faults = 0) {
    this.#total += count;
    this.#callsPerFault = faults === 0 ? Infinity : Math.floor(count / faults);
    while (this.gates.length < gateCount) this.gates.push(this.#startGate());
    return new Promise((resolve) => {
      this.#onQuiet = resolve;
      this.#advance();
    });
  }

  #startGate() {
    return new Gate(this.#scratch, () => this.#advance());
  }

  #advance() {
    if (this.#onQuiet === null) return;
    this.#replaceEndedGates();
    // An agent that does not read still writes.
    const hasRoom = (gate) => gate.isReady && gate.waiting.size < callsInFlight * (gate.isDeaf ? 20 : 1);
    for (let gate; this.calls.length < this.#total && (gate = this.gates.find(hasRoom)); ) {
      this.#call(gate);
    }
    if (this.calls.length < this.#total) return;
    this.#endLastingFault();
    if (!this.gates.every((gate) => gate.isReady && gate.waiting.size === 0)) return;
    this.#onQuiet();
    this.#onQuiet = null;
  }

  #replaceEndedGates() {
    for (const [index, gate] of this.gates.entries()) {
      // No gate starts on a broken policy, and perhaps none on a full disk.
      if (!gate.hasEnded || this.#endFault) continue;
      this.pastGates.push(gate);
      this.gates[index] = this.#startGate();
    }
  }

  #call(gate) {
    const id = this.calls.length;
    if (id % this.#callsPerFault === Math.floor(this.#callsPerFault / 4)) this.#endLastingFault();
    const fault = id % this.#callsPerFault === 0 && id > 0 ? this.#drawFault() : undefined;
    const call = makeCall(id, this.#below, serverFaults.includes(fault) ? fault : undefined);
    const note = { kind: call.kind, isDenied: call.isDenied };
    const policy = this.#policy;
    call.onReply = (hasRun) => {
      note.saysItRan = hasRun;
      // Only if one policy held from the request to the reply is its verdict known.
      if (note.kind === 'toggled' && policy === this.#policy && policy.name === 'denying') {
        Object.assign(note, { kind: 'denied by a new policy', isDenied: true });
      }
    };
    this.calls.push(note);
    gate.call(call);
    this.#otherFaults[fault]?.(gate);
  }

  // Each kind comes once before any comes again.
  #drawFault() {
    if (this.#deck.length === 0) this.#deck = [...serverFaults, ...Object.keys(this.#otherFaults)];
    const [fault] = this.#deck.splice(this.#below(this.#deck.length), 1);
    this.faultCounts[fault] = (this.faultCounts[fault] ?? 0) + 1;
    return fault;
  }

  #otherFaults = {
    'agent stops reading': (gate) => gate.stopReading(1000),
    'gate is killed': (gate) => gate.kill(),
    'policy is rewritten': () => this.#writePolicy(this.#policy.name === 'open' ? 'denying' : 'open'),
    'policy breaks': () => {
      const { name } = this.#policy;
      this.#writePolicy('broken');
      this.#endFault = () => this.#writePolicy(name);
    },
    'grants are revoked': () => this.#scratch.output(['grants', 'revoke', '--all']),
    'disk fills': () => {
      const filler = path.join(this.#scratch.state, 'filler');
      const { bavail, bsize } = fs.statfsSync(this.#scratch.state);
      // The gates write meanwhile, so the last of it is taken in small steps.
      spawnSync('fallocate', ['--length', String(bavail * bsize - 2 ** 22), filler]);
      spawnSync('dd', ['if=/dev/zero', `of=${filler}`, 'bs=4k', 'oflag=append', 'conv=notrunc']);
      this.#endFault = () => fs.rmSync(filler);
    },
  };

  #endLastingFault() {
    this.#endFault?.();
    this.#endFault = null;
    this.#replaceEndedGates();
  }

  #writePolicy(name) {
    this.#scratch.writeUserPolicy(userPolicies[name]);
    this.#policy = { name };
  }
}
