// Sends the calls through eight gates that share one state folder, and sets off the faults.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { patience } from '../support/wait.mjs';
import { callWith, seededChoices, usualCalls } from './calls.mjs';
import { Gate } from './gate.mjs';

const gateCount = 8;
const callsInFlight = 16;
const userPolicies = {
  open: '',
  denying: 'tools.deny = ["mcp:*:toggled"]',
  broken: 'tools.deny = [',
};

export class Storm {
  gates = [];
  pastGates = [];
  calls = []; // Of each: its kind, whether it must not run, and what its reply says.
  faultCounts = {};
  #scratch;
  #below;
  #total = 0;
  #steps = 0;
  #faultsLeft = 0;
  #callsPerFault = Infinity;
  #deck = [];
  #endFault = null; // Of a fault that lasts for some calls.
  #policy = { name: 'open' };
  #onQuiet = null;
  #watchdog;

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
    this.#steps = 0;
    this.#faultsLeft = faults;
    this.#callsPerFault = Math.floor(count / faults);
    while (this.gates.length < gateCount) this.gates.push(this.#startGate());
    return new Promise((resolve, reject) => {
      this.#onQuiet = resolve;
      this.#watchdog = setTimeout(() => reject(new Error(this.#describeStall())), patience);
      this.#advance();
    }).finally(() => {
      clearTimeout(this.#watchdog);
      this.#onQuiet = null;
    });
  }

  #describeStall() {
    const stalled = this.gates.filter((gate) => !gate.isReady || gate.waiting.size > 0);
    const describe = (gate) => `no reply to ${[...gate.waiting.keys()]}\n${gate.stderr}`;
    return stalled.map(describe).join('\n');
  }

  #startGate() {
    return new Gate(this.#scratch, () => this.#advance());
  }

  #advance() {
    if (this.#onQuiet === null) return;
    this.#replaceEndedGates();
    // An agent that does not read still writes.
    const room = (gate) => callsInFlight * (gate.isDeaf ? 20 : 1);
    const hasRoom = (gate) => gate.isReady && gate.waiting.size < room(gate);
    for (let gate; this.calls.length < this.#total && (gate = this.gates.find(hasRoom)); ) {
      this.#step(gate);
    }
    if (this.calls.length < this.#total) return;
    this.#endLastingFault();
    if (this.gates.every((gate) => gate.isReady && gate.waiting.size === 0)) this.#onQuiet();
  }

  #replaceEndedGates() {
    for (const [index, gate] of this.gates.entries()) {
      // No gate starts on a broken policy, and perhaps none on a full disk.
      if (this.#endFault && !gate.isReady) gate.mayFailToStart = true;
      if (this.#endFault || !gate.hasEnded) continue;
      this.pastGates.push(gate);
      this.gates[index] = this.#startGate();
    }
  }

  #step(gate) {
    const phase = this.#steps++ % this.#callsPerFault;
    if (phase === 0 && this.#faultsLeft-- > 0) this.#faults[this.#drawFault()](gate);
    else this.#call(gate, usualCalls(this.#below));
    if (phase === Math.floor(this.#callsPerFault / 4)) this.#endLastingFault();
    if (this.#endFault) this.#replaceEndedGates();
  }

  #call(gate, make) {
    const call = make(this.calls.length);
    const note = { kind: call.kind, isDenied: call.isDenied };
    const policy = this.#policy;
    call.onReply = (saysItRan, failure) => {
      this.#watchdog.refresh();
      Object.assign(note, { saysItRan, failure });
      // Only if one policy held from the request to the reply is its verdict known.
      if (note.kind === 'toggled' && policy === this.#policy && policy.name === 'denying') {
        Object.assign(note, { kind: 'denied by a new policy', isDenied: true });
      }
    };
    this.calls.push(note);
    gate.call(call);
  }

  // Each kind comes once before any comes again.
  #drawFault() {
    if (this.#deck.length === 0) this.#deck = Object.keys(this.#faults);
    const [fault] = this.#deck.splice(this.#below(this.#deck.length), 1);
    this.faultCounts[fault] = (this.faultCounts[fault] ?? 0) + 1;
    return fault;
  }

  // Returns the server's name.
  #tellServer(gate, fault, server = 'ab'[this.#below(2)]) {
    this.#call(gate, callWith(server, { fault }));
    return server;
  }

  #faults = {
    'server is killed': (gate) => this.#tellServer(gate, 'server is killed', 'a'),
    // The first is where no kill can end the wait before its timeout does.
    'server hangs': (gate) => {
      this.#tellServer(this.gates.at(-1), 'server hangs', 'b');
      this.#tellServer(gate, 'server hangs', 'a');
    },
    'server floods': (gate) => this.#tellServer(gate, 'server floods'),
    'server stops reading': (gate) => {
      const server = this.#tellServer(gate, 'server stops reading');
      this.#call(gate, callWith(server, { text: 'more than a pipe holds '.repeat(20_000) }));
    },
    'agent stops reading': (gate) => {
      gate.stopReading(1000);
      this.#tellServer(gate, 'agent stops reading');
    },
    // Half of the gates live through the whole run, so that a leak adds up.
    'gate is killed': () => this.gates[this.#below(gateCount / 2)].kill(),
    'policy is rewritten': () => {
      this.#writePolicy(this.#policy.name === 'open' ? 'denying' : 'open');
    },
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
