// What the tests and the official SDK use and Debian 12's Node 18 lacks. A newer one is unchanged.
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

Headers.prototype.getSetCookie ??= function getSetCookie() {
  return this.get('set-cookie')?.split(/, (?=[\w.-]+=)/) ?? [];
};

// For the programs that tests write, in place of process.loadEnvFile().
export const loadDotenv = `for (const [, name, value] of require('fs').readFileSync('.env', 'utf8')
  .matchAll(/^(?:export )?(\\w+)=['"]?(.*?)['"]?$/gm)) process.env[name] = value;`;
