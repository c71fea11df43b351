// Starts PostgreSQL and a provider for team_bench, and writes a token for each of many people.
import { once } from 'node:events';
import fs from 'node:fs';

import { Scratch } from '../../tests/e2e/support/scratch.mjs';
import { Postgres } from '../../tests/e2e/team/parts/programs.mjs';
import { newKey, Provider } from '../../tests/e2e/team/parts/provider.mjs';

const [audience, tokenFile, people] = process.argv.slice(2);
const cleanups = [];
const t = { after: (cleanup) => cleanups.push(cleanup) };

const postgres = await Postgres.start(t, { syncs: true });
const provider = await Provider.start(new Scratch(t), audience);
provider.publish(newKey('ES256'));
const token = (_, n) => provider.token(`person${n}`, { groups: [`group${n % 20}`] });
fs.writeFileSync(tokenFile, Array.from({ length: Number(people) }, token).join('\n'));
console.log(`ready ${postgres.newDatabase()} ${provider.url}`);

await once(process, 'SIGTERM');
for (const cleanup of cleanups.reverse()) await cleanup();
