// The processes that a test started, seen from the host, whatever their parent or namespace.
import fs from 'node:fs';

// Empty if the process has ended, or keeps this from us.
function detail(id, name, read = fs.readFileSync) {
  try {
    return read(`/proc/${id}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

function inspect(id) {
  const command = detail(id, 'cmdline').replaceAll('\0', ' ').trim();
  const traces = [command, detail(id, 'environ'), detail(id, 'cwd', fs.readlinkSync)].join('\n');
  return { id: Number(id), command, traces };
}

// Those that have the scratch folder in their arguments, environment or working folder.
export function processesOf(scratch) {
  return fs
    .readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(inspect)
    .filter(({ traces }) => traces.includes(`${scratch.root}/`))
    .map(({ id, command }) => ({ id, command, state: detail(id, 'stat').split(') ').at(-1)[0] }));
}

export const commandsOf = (scratch) => processesOf(scratch).map(({ command }) => command);

// With all its threads, so that its files are closed.
export const hasEnded = (id) =>
  /^$|^State:\s+Z[^]*^Threads:\s+1$/m.test(detail(id, 'status').trim());

// In bytes, or 0 if it has ended.
export function peakMemoryOf(id) {
  return 1024 * (/^VmHWM:\s*(\d+)/m.exec(detail(id, 'status'))?.[1] ?? 0);
}

// Returns how many there were.
export function killProcessesOf(scratch) {
  const found = processesOf(scratch);
  for (const { id } of found) {
    try {
      process.kill(id, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
  return found.length;
}
