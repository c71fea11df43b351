// How a call reads: in a title, as a row of Recent Calls, and as the page that a click opens.
import { fromProject, plainLine } from './plain';
import type { Call, Subject } from './protocol';
import { icon, type Row } from './rows';

const refused = icon('circle-slash', 'charts.red');

// Only a call that is known to have gone well gets a tick.
const outcomes: Record<Call['outcome'], { word: string; icon: Row['icon']; sentence: string }> = {
  ok: { word: 'ok', icon: icon('pass', 'charts.green'), sentence: 'It ran.' },
  error: { word: 'failed', icon: icon('error', 'charts.red'), sentence: 'It ran, and failed.' },
  refused: { word: 'refused', icon: refused, sentence: 'It was refused.' },
  withheld: { word: 'withheld', icon: refused, sentence: 'It ran, and its result was withheld.' },
  cancelled: { word: 'cancelled', icon: icon('close'), sentence: 'It was cancelled.' },
  started: { word: 'started', icon: icon('ellipsis'), sentence: 'Its end is not recorded yet.' },
  passed: {
    word: 'left to the agent',
    icon: icon('arrow-right'),
    sentence: 'It was left to the agent, so the gate does not know how it went.',
  },
};

const approvals: Record<string, string> = {
  grant: 'An earlier answer covered it.',
  agent: "The agent's own permissions decided.",
};

export function summaryOf({ identity, subject, isCommand }: Subject & { identity: string }) {
  return isCommand ? `Run: ${subject}` : `${identity} ${subject}`.trim();
}

// Each line of a value stands behind a bar, so that none can pass for a line of the page.
function argumentLines(values: unknown): string[] {
  const isObject = typeof values === 'object' && values !== null;
  return Object.entries(isObject ? values : { all: values }).flatMap(([key, value]) => {
    const lines = (typeof value === 'string' ? value : JSON.stringify(value)).split('\n');
    if (lines.length === 1) return [`  ${key}: ${lines[0]}`];
    return [`  ${key}:`, ...lines.map((line) => `    | ${line}`)];
  });
}

function pageOf(call: Call): string {
  const { approval, project } = call;
  const values = argumentLines(call.arguments);
  const lines = [
    call.identity,
    `${call.agent ?? 'An agent'} in ${project}, ${new Date(call.time).toLocaleString()}`,
    '',
    outcomes[call.outcome].sentence,
    ...(approval ? [approvals[approval] ?? `You answered: ${approval}.`] : []),
    ...(call.detail ? [call.detail] : []),
    '',
    ...(values.length ? ['Its arguments:', ...values] : []),
    'What the policy said:',
    ...call.effects.map(
      ({ kind, target, verdict, rule, reason }) =>
        `  ${verdict}: ${kind} ${fromProject(target, project)} (${rule}: ${reason})`,
    ),
  ];
  return lines.map(plainLine).join('\n');
}

export function callRows(calls: Call[]): Row[] {
  return calls
    .filter(({ outcome }) => Object.hasOwn(outcomes, outcome))
    .map((call) => ({
      label: summaryOf(call),
      description: `${outcomes[call.outcome].word} · ${new Date(call.time).toLocaleTimeString()}`,
      icon: outcomes[call.outcome].icon,
      onClick: ['toolgate.showText', pageOf(call)],
      ...(call.step ? { key: call.step, menu: 'step' } : {}),
    }));
}
