// The official conformance suite, against each side of the gate.
import { describe, test } from 'node:test';

import { conformanceHandler } from '../official/fixture/http.mjs';
import { assertConforms, noSuite, officialFile, revisions } from '../official/suite.mjs';
import { Listener } from '../support/listener.mjs';
import { Scratch } from '../support/scratch.mjs';
import { wrapServer } from '../support/servers.mjs';
import { Site } from '../support/sites.mjs';

async function startFixture(scratch) {
  const site = await Site.start(scratch, { handler: conformanceHandler });
  return site.url('127.0.0.1', '/mcp');
}

async function startGate(scratch, args) {
  scratch.writeUserPolicy('tools.allow = ["mcp:fixture", "host::sampling", "host::read_resource"]');
  return (await Listener.start(scratch, ['--no-auth', ...args])).url;
}

// Each resolves to the URL that the suite is to test.
const routes = {
  'the fixture by itself': startFixture,
  'the gate before the fixture on HTTP': async (scratch) =>
    startGate(scratch, ['--name', 'fixture', '--url', await startFixture(scratch)]),
  'the gate before the fixture on stdio'(scratch) {
    const command = [process.execPath, officialFile('fixture/stdio.mjs')];
    return startGate(scratch, wrapServer('fixture', command, '--read', officialFile('fixture')));
  },
};

for (const revision of revisions) {
  describe(`conformance to ${revision}`, { skip: noSuite }, () => {
    for (const [route, start] of Object.entries(routes)) {
      test(`as a server: ${route}`, async (t) => {
        const scratch = new Scratch(t);
        await assertConforms(t, scratch, revision, 'server', ['--url', await start(scratch)]);
      });
    }

    test('as a client: the gate', async (t) => {
      const scratch = new Scratch(t);
      // The suite hands the command to a shell.
      scratch.env.NODE = process.execPath;
      scratch.env.DRIVER = officialFile('driver.mjs');
      const args = ['--command', '"$NODE" "$DRIVER"', '--timeout', '120000'];
      await assertConforms(t, scratch, revision, 'client', args);
    });
  });
}
