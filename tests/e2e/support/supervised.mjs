// An agent whose policy lets any command run, so that only the supervisor stands in the way.
import path from 'node:path';

import { startHost } from './host.mjs';
import { repository } from './scratch.mjs';

export const fixture = (name) => path.join(repository, 'tests/e2e/fixtures', name);

// Runs a command as a runtime would that has the one seccomp listener.
export const withoutListener = ['python3', fixture('without_listener.py')];

export const anyCommand = ['exec.default = "allow"', 'write.allow = ["."]'];

// `policy` starts at line 5. What `script` runs is hidden from the judge of lines.
export async function startSupervised(t, policy = [], options = {}) {
  const { scratch, agent } = await startHost(t, [...anyCommand, ...policy], options);
  const bash = (command, args) => agent.call('bash', { command, ...args });
  let scripts = 0;
  const script = (text, args) => {
    scratch.write(`../project/scripts/${++scripts}.sh`, text);
    return bash(`sh scripts/${scripts}.sh`, args);
  };
  return { scratch, agent, bash, script };
}
