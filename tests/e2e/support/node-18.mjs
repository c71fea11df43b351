// What the official SDK uses and Debian 12's Node 18 lacks. On a newer Node this changes nothing.
import { webcrypto } from 'node:crypto';

globalThis.crypto ??= webcrypto;

for (const [copying, inPlace] of Object.entries({ toReversed: 'reverse', toSorted: 'sort' })) {
  if (copying in Array.prototype) continue;
  Object.defineProperty(Array.prototype, copying, {
    value(...args) {
      return [...this][inPlace](...args);
    },
  });
}
