// A session's report, as a real Chromium shows it.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { chromium } from 'playwright-core';

import { Agent } from '../support/agent.mjs';
import { Approver } from '../support/approver.mjs';
import { needsSandbox } from '../support/machine.mjs';
import { UndoScratch } from '../support/undo.mjs';

const source = 'export function retry(call) {\n  const delay = 100;\n  return call(delay);\n}\n';

async function open(scratch) {
  scratch.output(['report', '--html', '../report.html']);
  const executablePath = scratch.execute(['which', 'chromium']).stdout.trim();
  const browser = await chromium.launch({ executablePath });
  scratch.defer(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1000, height: 720 } });
  const requests = [];
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(`file://${scratch.path('../report.html')}`);
  return { page, requests };
}

test('has a timeline with diffs', needsSandbox, async (t) => {
  const scratch = new UndoScratch(t, { policy: ['delete.ask = "data"'] });
  scratch.write('src/retry.js', source);
  scratch.write('data/old.csv', 'id,name\n1,left\n');
  const approver = await Approver.start(scratch);
  const agent = await Agent.connect(scratch, { capabilities: {} });
  await agent.call('read', { path: '.env' });
  await agent.call('edit', { path: 'src/retry.js', old_string: '100', new_string: '2 ** 8' });
  await agent.call('bash', { command: "printf 'Retries back off.\\n' >NOTES.md" });
  const removal = agent.call('bash', { command: 'rm data/old.csv' });
  approver.answer(await approver.next(), 'once');
  await removal;

  const { page } = await open(scratch);

  assert.equal(await page.locator('ol > li').count(), 4);
  assert.match(await page.locator('li.refused').innerText(), /builtin::read .env/);
  assert.match(await page.locator('li.asked del').first().innerText(), /- id,name/);
  assert.ok(await page.locator('ins', { hasText: 'const delay = 2 ** 8;' }).isVisible());
  if (process.env.REPORT_SCREENSHOT) await page.screenshot({ path: process.env.REPORT_SCREENSHOT });
});

test("keeps a model's text as text, and loads nothing", needsSandbox, async (t) => {
  const scratch = new UndoScratch(t);
  const markup = '</pre></code><img src=x.png><script>document.title="forged"</script>';
  const agent = await Agent.connect(scratch);
  await agent.call('write', { path: '<img src=y.png>', content: markup });
  await agent.call('bash', { command: `echo '${markup}'` });

  const { page, requests } = await open(scratch);

  assert.equal(await page.locator('img, script').count(), 0);
  assert.ok((await page.locator('ins').innerText()).includes(markup));
  assert.ok((await page.locator('ol code').last().innerText()).includes(markup));
  assert.equal(requests.length, 1);
});
