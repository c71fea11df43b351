// Takes two people through a whole team's set-up. scripts/run-team runs it, and so does a test.
import assert from 'node:assert/strict';

import { until } from '../support/wait.mjs';
import { connectBySdk, openPage } from './parts/people.mjs';
import { Postgres } from './parts/programs.mjs';
import { Team, textOf } from './parts/team.mjs';

export async function tour(t, say) {
  const postgres = await Postgres.start(t);
  const team = await Team.start(t, { postgres, hasNginx: {} });
  const { scratch, ops } = team;
  say(`PostgreSQL  ${team.store[1]}\nProvider    ${team.provider.url}`);
  say(`Replicas    ${team.replicas.map(({ url }) => url).join(' and ')}\nnginx       ${team.url}`);

  const ada = await connectBySdk(scratch, team.url, 'ada', 'legacy');
  const bob = await connectBySdk(scratch, team.url, 'bob', 'modern');
  const [adas, bobs] = [await ada.tools(), await bob.tools()];
  say(`\nada, of dev, signs in and sees:    ${adas.join(', ')}`);
  say(`bob, of oncall, signs in and sees: ${bobs.join(', ')}`);
  assert.deepEqual(adas, ['read_ticket', 'slow', 'comment', 'deploy']);
  assert.deepEqual(bobs, ['read_ticket', 'slow', 'comment', 'restart']);

  const page = await openPage(scratch, 'bob', team.origin);
  const deploying = ada.call('deploy', { label: 'release 7' });
  const card = page.getByRole('article').filter({ hasText: 'ada calls mcp:ops:deploy' });
  say(`\nada calls deploy. bob's page shows:\n\n${await card.locator('pre').innerText()}`);
  assert.deepEqual(ops.ran, []);
  await card.getByRole('button', { name: 'once' }).click();
  say(`\nbob answers once, and ada gets: ${textOf(await deploying)}`);
  assert.deepEqual(ops.ran, ['release 7']);

  const record = await until('the record', () => team.log().find(({ ended }) => ended));
  assert.deepEqual([record.user, record.approval, record.approver], ['ada', 'once', 'bob']);
  scratch.write('public.pem', team.output('log', '--public-key'));
  const verify = () => team.run('log', '--verify', '--key', 'public.pem');
  await until('a checkpoint', () => verify().status === 0);
  say(`\nThe trail:\n${team.output('log')}${verify().stdout}`);
  return team;
}
