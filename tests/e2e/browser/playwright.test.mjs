// The real Playwright server and a real Chromium, in a sandbox.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { assertFailed, assertSucceeded } from '../support/agent.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { netRule, NetworkScratch } from '../support/network.mjs';
import { declareServer } from '../support/servers.mjs';
import { until } from '../support/wait.mjs';

const program = fileURLToPath(new URL('node_modules/@playwright/mcp/cli.js', import.meta.url));
const chromium = process.env.PATH.split(':')
  .map((folder) => path.join(folder, 'chromium'))
  .find((file) => fs.existsSync(file));

test('takes a screenshot of an allowed page, without its denied image', needsSandbox, async (t) => {
  assert.ok(chromium, 'there is no chromium on the PATH');
  const scratch = new NetworkScratch(t);
  const tracker = await scratch.site();
  const page = `<title>Allowed</title><body style="background: #cfe"><h1>Through the broker</h1>
    <img src="${tracker.url('no.test')}" alt="a denied image">`;
  const site = await scratch.site({
    handler: (_, response) => response.setHeader('content-type', 'text/html').end(page),
  });
  // Chromium's own sandbox needs namespaces, which nothing in the gate's can make.
  const flags = ['--headless', '--isolated', '--no-sandbox', '--output-dir', '/tmp/output'];
  scratch.writeUserPolicy(
    netRule('allow', site.hosts('ok.test'), tracker.hosts()),
    'net.default = "deny"',
    'tools.allow = "mcp:browser"',
    declareServer('browser', [process.execPath, program, ...flags, '--executable-path', chromium]),
  );
  const agent = await scratch.agent();
  const navigate = (url) => agent.call('browser__browser_navigate', { url });
  await until('the server', async () => (await agent.toolNames()).length > 1);

  assert.match(assertSucceeded(await navigate(site.url('ok.test'))), /Title: Allowed/);
  const result = await agent.call('browser__browser_take_screenshot', { type: 'png' });
  assertSucceeded(result);
  const image = Buffer.from(result.content.find(({ type }) => type === 'image').data, 'base64');
  assert.equal(image.toString('latin1', 1, 4), 'PNG');
  if (process.env.SCREENSHOT) fs.writeFileSync(process.env.SCREENSHOT, image);

  assertFailed(await navigate(tracker.url('no.test')), /no\.test/);
  assert.equal(scratch.admissions('no.test')[0].verdict, 'deny');
  assert.equal(tracker.connections, 0);
});
