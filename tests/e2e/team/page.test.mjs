// The gateway's page in a real Chromium.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { needsSandbox } from '../support/machine.mjs';
import { Site } from '../support/sites.mjs';
import { openPage } from './parts/people.mjs';
import { needs } from './parts/programs.mjs';
import { Team, textOf, usualRules } from './parts/team.mjs';
import { tour } from './tour.mjs';

test(
  'two people see different tools, and one approves the other',
  needs('nginx', 'chromium'),
  (t) => tour(t, () => {}),
);

test('works on a phone, by keyboard, and keeps markup as text', needs('chromium'), async (t) => {
  const team = await Team.start(t);
  const viewport = { width: 360, height: 740 };
  const page = await openPage(team.scratch, 'ada', team.origin, { viewport });
  const [origins, problems] = [new Set(), []];
  page.on('request', (request) => origins.add(new URL(request.url()).origin));
  page.on('pageerror', (error) => problems.push(error));
  await page.reload();
  await page.getByText('Nothing waits').waitFor();

  const label = `<img src=x onerror="document.title='run'"><b>${'long'.repeat(40)}</b>`;
  const ada = await team.wire('ada');
  const commenting = ada.call('comment', { label });
  await page.getByRole('article').getByText('<img src=x').waitFor();
  assert.equal(await page.locator('main img, main b').count(), 0);
  assert.equal(await page.title(), '(1) toolgate');
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), viewport.width);
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  const pressOn = async (text) => {
    for (let tabs = 0; (await page.evaluate('document.activeElement.textContent')) !== text;) {
      assert.ok(++tabs < 40, `no key leads to ${text}`);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.press('Enter');
  };
  await pressOn('always');
  assert.equal(textOf(await commenting), 'comment ran');
  await page.getByText('You answered always').waitFor();

  await pressOn('Trail');
  await page.getByRole('searchbox').fill('onerror');
  await page.keyboard.press('Enter');
  await page.getByText('ask, always by ada').click();
  await page.locator('#calls').getByText('<img src=x').waitFor();
  assert.equal(await page.locator('main img, main b').count(), 0);

  await pressOn('Grants');
  await page.getByRole('button', { name: 'Revoke' }).waitFor();
  await pressOn('Revoke');
  await page.getByText('You have no grants').waitFor();
  assert.deepEqual(team.scratch.grants(), []);
  assert.deepEqual([[...origins], problems], [[team.origin], []]);
});

test(
  'shows an edit as a diff',
  { skip: needs('chromium').skip || needsSandbox.skip },
  async (t) => {
    const team = await Team.start(t, { rules: 'builtins = ["edit"]\ntools.allow = "builtin"' });
    team.scratch.write('a.txt', 'one\ntwo\n');
    const page = await openPage(team.scratch, 'ada', team.origin);
    const ada = await team.wire('ada');
    const editing = ada.call('edit', { path: 'a.txt', old_string: 'two', new_string: '<i>2</i>' });
    assert.equal(await page.locator('.added').textContent(), '+ <i>2</i>\n');
    assert.equal(await page.locator('.removed').textContent(), '- two\n');
    await page.getByPlaceholder('Note').fill('not today');
    await page.getByRole('button', { name: 'deny' }).click();
    assert.match(textOf(await editing), /denied it[^]*not today/);
    assert.equal(team.scratch.read('a.txt'), 'one\ntwo\n');
  },
);

test('no other site can make it answer, or frame it', needs('chromium'), async (t) => {
  const team = await Team.start(t, { rules: usualRules });
  const page = await openPage(team.scratch, 'bob', team.origin);
  const deploying = (await team.wire('ada')).call('deploy', { label: 'asked' });
  const { id } = await (await team.browser('bob')).nextPrompt();

  // On another port it is of the same site, so the browser even sends the cookie.
  const body = JSON.stringify({ id, decision: 'once' });
  const target = `${team.origin}/api/answer`;
  const html = `<iframe src="${team.origin}"></iframe>
    <form method=post enctype=text/plain action="${target}">
    <input name='${body.slice(0, -1)},"a":"' value='"}'></form>`;
  const handler = (_, response) => response.setHeader('content-type', 'text/html').end(html);
  const other = await page.context().newPage();
  await other.goto((await Site.start(team.scratch, { handler })).url('127.0.0.1'));
  for (const mode of ['cors', 'no-cors']) {
    const headers = { 'content-type': 'application/json' };
    const options = { method: 'POST', credentials: 'include', mode, headers, body };
    await other.evaluate((both) => fetch(...both).catch(() => {}), [target, options]);
  }
  assert.equal(await other.frameLocator('iframe').getByText('toolgate').count(), 0);
  await other.evaluate('document.forms[0].submit()');
  await other.getByText('another origin').waitFor();
  assert.deepEqual(team.ops.ran, []);

  await page.getByRole('button', { name: 'once' }).click();
  assert.equal(textOf(await deploying), 'deploy ran');
});
