// Runs the official conformance suite, and reads its verdicts.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const officialFile = (name) => fileURLToPath(new URL(name, import.meta.url));
const suiteFile = (name) => officialFile(`node_modules/@modelcontextprotocol/conformance/${name}`);

export const revisions = ['2025-11-25', '2026-07-28'];

// scripts/test puts the second one there.
const isNewEnough = parseInt(process.versions.node) >= 22;
export const node = isNewEnough ? process.execPath : officialFile('../../../build-node/bin/node');
export const noSuite =
  !fs.existsSync(node) && 'the suite needs Node 22, which scripts/test gets only with micromamba';

// These give a reply about half a second, which a loaded machine may miss.
const timedScenarios = ['server-stateless', 'sse-retry'];
const triesOfTimed = 4;

// `side` is 'server' or 'client'.
export function scoredScenarios(revision, side) {
  const requirements = fs.readFileSync(suiteFile(`requirements/${revision}.yaml`), 'utf8');
  const [, list] = new RegExp(`^${side}:\\n((?:  - .*\\n)+)`, 'm').exec(requirements);
  return list.match(/\S+$/gm);
}

// Those on tasks and on streams, which no revision requires.
const furtherScenarios = {
  '2025-11-25': ['server-sse-polling', 'server-sse-multiple-streams'],
  '2026-07-28': [
    ...['lifecycle', 'capability-negotiation', 'wire-fields', 'request-state-removal'],
    ...['mrtr-input', 'request-headers', 'dispatch-and-envelope', 'required-task-error'],
    'mrtr-composition',
  ].map((name) => `tasks-${name}`),
};

// Returns a function from a scenario to what went wrong in it. A warning counts.
async function runSuite(scratch, side, args) {
  const folder = fs.mkdtempSync(scratch.path('../results-'));
  const command = [suiteFile('dist/index.js'), side, ...args, '--output-dir', folder];
  const env = { ...scratch.env, TOOLGATE: scratch.binary };
  const output = await new Promise((resolve) => {
    const options = { ...scratch.spawnOptions(), env, maxBuffer: Infinity };
    execFile(node, command, options, (_, stdout, stderr) => resolve(stdout + stderr));
  });

  const files = fs.readdirSync(folder, { recursive: true });
  return (scenario) => {
    const read = (name) => {
      const pattern = new RegExp(`^(server-)?${scenario}-\\d{4}-[^/]*/${name}$`);
      const file = files.find((candidate) => pattern.test(candidate));
      return file && fs.readFileSync(path.join(folder, file), 'utf8');
    };
    const checks = JSON.parse(read('checks.json') ?? assert.fail(`no ${scenario} in: ${output}`));
    const faults = checks
      .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
      .map((check) => `${check.status} ${check.id}: ${check.errorMessage ?? check.description}`);
    if (!checks.some(({ status }) => status === 'SUCCESS')) faults.push('no check succeeded');
    return faults.length === 0 ? '' : [...faults, read('stderr.txt') ?? ''].join('\n');
  };
}

// Every scored scenario of the revision must pass, and for a server the further ones.
export async function assertConforms(t, scratch, revision, side, args) {
  const further = side === 'server' ? furtherScenarios[revision] : [];
  const scenarios = [...new Set([...scoredScenarios(revision, side), ...further])];
  const faultsIn = await runSuite(scratch, side, [...args, '--requirements', revision]);

  const failures = [];
  for (const scenario of scenarios) {
    let faults = faultsIn(scenario);
    for (let n = 1; faults && timedScenarios.includes(scenario) && n < triesOfTimed; n += 1) {
      const alone = ['--scenario', scenario, '--spec-version', revision];
      faults = (await runSuite(scratch, side, [...args, ...alone]))(scenario);
    }
    if (faults) failures.push(`${scenario}\n${faults}`);
  }
  const count = `${scenarios.length - failures.length} of ${scenarios.length} scenarios pass`;
  t.diagnostic(count);
  assert.ok(failures.length === 0, [count, ...failures].join('\n'));
}
