// The program of scripts/run-team.
import { once } from 'node:events';

import { tour } from './tour.mjs';

const cleanups = [];
try {
  const team = await tour({ after: (cleanup) => cleanups.push(cleanup) }, console.log);
  if (process.argv.includes('--stay')) {
    console.log(`Open ${team.origin} and sign in as ada or bob. Enter ends it all.`);
    await once(process.stdin, 'data');
    process.stdin.destroy();
  }
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
