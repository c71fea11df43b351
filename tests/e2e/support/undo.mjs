// A project in which anything may change, and pictures of its tree to compare.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import { Scratch } from './scratch.mjs';

export const openPolicy = [
  'builtins = true',
  'read.deny = ".env"',
  'write.allow = "."',
  'delete.allow = "."',
  'exec.default = "allow"',
];

// Each path's kind, mode and content. git rewrites its index to note times, so that is left out.
export function pictureOf(folder, found = {}, below = '') {
  for (const name of fs.readdirSync(path.join(folder, below)).sort()) {
    const inner = path.join(below, name);
    const file = path.join(folder, inner);
    const status = fs.lstatSync(file);
    let content = status.isSymbolicLink() ? fs.readlinkSync(file) : '';
    if (status.isFile()) content = createHash('sha1').update(fs.readFileSync(file)).digest('hex');
    if (inner !== '.git/index') found[inner] = `${status.mode.toString(8)} ${content}`;
    if (status.isDirectory()) pictureOf(folder, found, inner);
  }
  return found;
}

export class UndoScratch extends Scratch {
  // `policy` goes after the usual lines.
  constructor(t, { ids, policy = [] } = {}) {
    super(t, ids);
    this.git(['init']);
    this.trustPolicy(...openPolicy, ...policy);
  }

  // In the sandbox. It must succeed.
  shell(line) {
    return this.output(['run', '--', 'bash', '-c', line]);
  }

  picture() {
    return pictureOf(this.project);
  }

  steps() {
    return this.report(['undo', '--list']).steps;
  }

  undo(...args) {
    return this.output(['undo', '--yes', ...args]);
  }

  // `change` alters the tree, and one undo takes all of that back.
  async assertUndone(change, ...args) {
    const before = this.picture();
    await change();
    assert.notDeepEqual(this.picture(), before);
    this.undo(...args);
    assert.deepEqual(this.picture(), before);
  }
}
