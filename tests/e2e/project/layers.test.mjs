// scripts/check-layers, on small made-up trees.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';

import { repository, Scratch } from '../support/scratch.mjs';

function check(t, file, header) {
  const scratch = new Scratch(t);
  scratch.write(file, `#include <string>\n#include ${header}\n`);
  const script = path.join(repository, 'scripts/check-layers');
  return spawnSync(script, [scratch.project], { encoding: 'utf8' });
}

for (const [file, header] of [
  ['ruleset/a.h', '"base/json.h"'],
  ['gate/front/a.cc', '"ruleset/policy.h"'],
  ['gate/front/a.cc', '"gate/pipeline/pipeline.h"'],
  ['gate/session/a.cc', '"gate/gate.h"'],
  ['mcp/a.cc', '<asio/io_context.hpp>'],
  ['cli/a.h', '<CLI/CLI.hpp>'],
]) {
  test(`${file} may include ${header}`, (t) => {
    const { status, stderr } = check(t, file, header);
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  });
}

for (const [file, header] of [
  ['base/a.h', '"identity/identity.h"'],
  ['mcp/a.cc', '"ruleset/policy.h"'],
  ['mcp/a.cc', '<ruleset/policy.h>'],
  ['mcp/a.cc', '"mcp/../ruleset/policy.h"'],
  ['gate/a.cc', '"tests/support.h"'],
  ['gate/record/a.cc', '"gate/pipeline/pipeline.h"'],
  ['gate/policy/a.cc', '"tools/tool_host.h"'],
  ['gate/new/a.cc', '"gate/call/call.h"'],
  ['rpc/a.cc', '"mcp/eras.h"'],
  ['mcp/a.h', '<asio.hpp>'],
  ['ruleset/a.h', '<toml++/toml.h>'],
]) {
  test(`${file} may not include ${header}`, (t) => {
    const { status, stderr } = check(t, file, header);
    assert.equal(status, 1);
    assert.ok(stderr.startsWith(`${file}:2: `), stderr);
  });
}
