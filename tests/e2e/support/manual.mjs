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

const tomlToJson = 'import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))';
let validate;

// Empty if the policy's text fits the schema.
export function schemaProblems(scratch, share, policy) {
  validate ??= new Ajv().compile(JSON.parse(scratch.read(`${share}/toolgate/policy.schema.json`)));
  const { status, stdout, stderr } = scratch.execute(['python3', '-c', tomlToJson], { input: policy });
  assert.equal(status, 0, stderr);
  return validate(JSON.parse(stdout)) ? '' : JSON.stringify(validate.errors);
}
