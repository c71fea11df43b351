// The files that are installed beside the binary.
import assert from 'node:assert/strict';
import path from 'node:path';

import Ajv from 'ajv';

import { Scratch } from './scratch.mjs';

export function withManual(t) {
  const scratch = new Scratch(t);
  const share = path.join(scratch.root, 'share');
  scratch.output(['--write-manual', share]);
  return { scratch, share };
}

const tomlToJson = `import json, sys, tomllib
print(json.dumps([tomllib.loads(text) for text in json.load(sys.stdin)]))`;

// One text for each policy, which is empty if it fits the schema.
export function schemaProblems(scratch, share, policies) {
  const fits = new Ajv().compile(JSON.parse(scratch.read(`${share}/toolgate/policy.schema.json`)));
  const input = JSON.stringify(policies);
  const { status, stdout, stderr } = scratch.execute(['python3', '-c', tomlToJson], { input });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout).map((policy) => (fits(policy) ? '' : JSON.stringify(fits.errors)));
}

// The names that a help text lists as commands.
export const commandsIn = (help) =>
  [...help.split('\nOptions:')[0].matchAll(/^ {2}([a-z]+) {2,}[A-Z]/gm)].map(([, name]) => name);
