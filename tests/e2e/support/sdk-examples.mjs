// The official SDK's example servers and clients, each in a process of its own.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { until } from './wait.mjs';

const runner = fileURLToPath(new URL('../fixtures/sdk-example.mjs', import.meta.url));

// Its `output` grows. A client talks to `url`.
export function runExample(scratch, name, url = '') {
  const env = { ...scratch.env, EXAMPLE_URL: url };
  const child = spawn(process.execPath, [runner, name], { env });
  scratch.defer(() => child.kill('SIGKILL'));
  const example = { child, output: '' };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => (example.output += chunk));
  }
  example.untilShown = (pattern) =>
    until(`${name} to print ${pattern}`, () => pattern.exec(example.output)).catch((cause) => {
      throw new Error(example.output, { cause });
    });
  return example;
}

export async function startExampleServer(scratch, name) {
  const example = runExample(scratch, `server/${name}`);
  const [, port] = await example.untilShown(/^port (\d+)$/m);
  return Object.assign(example, { url: `http://127.0.0.1:${port}/mcp` });
}
