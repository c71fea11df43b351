import { setTimeout as sleep } from 'node:timers/promises';

// How long a test waits for anything, in milliseconds. Only a failing test waits that long.
// An emulated machine says how many times slower it is.
export const patience = 30_000 * Number(process.env.TOOLGATE_SLOWNESS ?? 1);

// Resolves to the first truthy value of `condition`. `what` completes "gave up waiting for".
export async function until(what, condition, limit = patience) {
  const deadline = Date.now() + limit;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(5);
  }
}
