// `log --verify --key`: what the hash chains alone cannot show.
import assert from 'node:assert/strict';
import { createHash, verify as verifySignature } from 'node:crypto';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { Scratch } from '../support/scratch.mjs';

// Three sessions, and an auditor who has only a copy of their trail and the public key.
function signedTrail(t) {
  const gate = new Scratch(t);
  gate.trustPolicy('builtins = true');
  const folder = `${gate.state}/audit`;
  const call = () => gate.run(['call', 'builtin::list', '{"path": "."}']);
  for (let n = 0; n < 3; n += 1) call();
  const auditor = new Scratch(t);
  auditor.write('public.pem', gate.output(['log', '--public-key']));
  const verify = (...flags) => {
    fs.rmSync(auditor.path('copy'), { recursive: true, force: true });
    const filter = (file) => !file.endsWith('gate.key');
    fs.cpSync(gate.state, auditor.path('copy'), { recursive: true, filter });
    return auditor.run(['log', '--verify', '--folder', 'copy', ...flags]);
  };
  const names = fs.readdirSync(folder).filter((name) => name.endsWith('.jsonl'));
  return {
    gate,
    auditor,
    call,
    verify,
    files: names.map((name) => `${folder}/${name}`),
    list: `${folder}.checkpoints`,
  };
}

function chained(lines) {
  let hash = '';
  const seal = (line) => {
    const record = line.replace(/,"hash":"\w+"\}$/, '');
    hash = createHash('sha256')
      .update(hash + record)
      .digest('hex');
    return `${record},"hash":"${hash}"}\n`;
  };
  return lines.map(seal).join('');
}

const key = ['--key', 'public.pem'];

describe('a signed trail', () => {
  test('holds to the public key, whose signature another library checks too', (t) => {
    const { gate, auditor, verify, list } = signedTrail(t);
    const { status, stdout } = verify(...key);
    assert.equal(status, 0);
    assert.match(stdout, /^\d records, intact, signed from \S+ to \S+\n$/);
    const [head, signature] = gate.read(list).split(' ');
    assert.ok(
      verifySignature(
        null,
        Buffer.from(head),
        auditor.read('public.pem'),
        Buffer.from(signature, 'base64url'),
      ),
    );

    auditor.write('public.pem', auditor.output(['log', '--public-key']).replaceAll('\n', '\r\n'));
    assert.match(verify(...key).stderr, /not signed with this key/);
    auditor.write('public.pem', 'no key');
    assert.match(verify(...key).stderr, /no Ed25519 public key/);
  });

  const changes = {
    'a cut end': [
      ({ gate, files }) => gate.write(files[2], chained(gate.lines(files[2]).slice(0, -1))),
      /was cut|been removed/,
    ],
    'a removed file': [({ gate, files }) => gate.remove(files[0]), /has been removed/],
    'a chain computed anew': [
      ({ gate, files }) =>
        gate.write(
          files[1],
          chained(gate.lines(files[1]).map((line) => line.replace('list', 'glob'))),
        ),
      /computed anew/,
    ],
    'a file that went with its checkpoint': [
      ({ gate, files, list }) => {
        gate.remove(files[2]);
        gate.write(list, `${gate.lines(list).slice(0, -1).join('\n')}\n`);
      },
      /checkpoints were edited or cut/,
    ],
  };
  for (const [name, [change, why]] of Object.entries(changes)) {
    test(`shows ${name}, also after the gate has signed more`, (t) => {
      const trail = signedTrail(t);
      change(trail);
      for (const next of [() => {}, trail.call]) {
        next();
        assert.equal(trail.verify().status, 0);
        const { status, stderr } = trail.verify(...key);
        assert.equal(status, 1);
        assert.match(stderr, why);
      }
    });
  }

  test('vouches for nothing that it did not sign', (t) => {
    const { gate, call, verify, list } = signedTrail(t);
    gate.remove(list);
    assert.equal(verify(...key).status, 1);
    call();
    const { status, stdout } = verify(...key, '--json');
    const { records, unsigned } = JSON.parse(stdout);
    assert.deepEqual([status, unsigned], [3, (records / 4) * 3]);
  });

  test('stays whole when the size cap removes old files', (t) => {
    const { gate, call, verify, files } = signedTrail(t);
    gate.writeUserPolicy('audit.size = 4000');
    for (let n = 0; n < 8; n += 1) call();
    assert.ok(!gate.exists(files[0]));
    assert.equal(verify(...key).status, 0);
  });
});
