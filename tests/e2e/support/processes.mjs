// The processes that a test started, seen from the host, whatever their parent or namespace.
import fs from 'node:fs';

function inspect(id) {
  try {
    const read = (name) => fs.readFileSync(`/proc/${id}/${name}`, 'utf8');
    const command = read('cmdline').replaceAll('\0', ' ').trim();
    const state = read('stat').split(') ').at(-1)[0];
    const traces = [command, read('environ'), fs.readlinkSync(`/proc/${id}/cwd`)].join('\n');
    return { id: Number(id), command, state, traces };
  } catch {
    return undefined; // It has ended, or is another user's.
  }
}

// Those that have the scratch folder in their arguments, environment or working folder.
export function processesOf(scratch) {
  return fs
    .readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(inspect)
    .filter((found) => found?.traces.includes(`${scratch.root}/`));
}

// So that a failing test leaves none behind.
export function killLeftoversLater(scratch) {
  scratch.defer(() => {
    for (const { id } of processesOf(scratch)) {
      try {
        process.kill(id, 'SIGKILL');
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    }
  });
}
