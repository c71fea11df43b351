// What `toolgate lsp` sends beyond plain LSP. Any string may hold what a model or server chose.
// Control characters are escaped, but markup is not, so show each as plain text.
//
// `initializationOptions.prompts` picks how prompts arrive:
//   plain (default)  The request window/showMessageRequest, withdrawn by $/cancelRequest.
//   rich             The request toolgate/prompt with a Prompt, withdrawn likewise. Its result is
//                    an Answer, or null for none.
//   notified         The notification toolgate/posted with a Prompt, withdrawn by
//                    toolgate/withdrawn {id}. Answer with the request toolgate/answer
//                    {id, decision, note?}.
// When a prompt's call ends or comes again, the prompt is withdrawn and sent anew with the same id.
//
// Each of these requests also takes a `folder`, whose project it then acts on:
//   toolgate/state {agent?}        State. From then on, toolgate/changed says when to ask again.
//   toolgate/calls                 The last 50 of Call, newest first.
//   toolgate/setVerdict {pattern, verdict or null, agent?}   {notes}
//   toolgate/setNetwork {verdict, agent?}                    {notes}
//   toolgate/revoke {id}           null
//   toolgate/changes {step}        {text}, which is its diff.
//   toolgate/undo {step, agreed?}  Undo. It is carried out if `agreed` is the current `preview`.

export type Verdict = 'allow' | 'ask' | 'deny';

// What tells one call of a tool from another.
export interface Subject {
  subject: string; // The command line, the files and hosts, or the arguments. It may be cut.
  isCommand: boolean;
}

export interface Prompt extends Subject {
  id: string;
  project: string;
  agent: string;
  identity: string; // Empty for a question about trust or pins.
  hasEnded: boolean; // Its call has, so an answer is for a retry.
  text: string;
  wholeText: string;
  choices: { word: string; description: string }[];
  edit?: { path: string; before: string; after: string; caveat: string };
}

export interface Answer {
  decision: string;
  note?: string;
}

export interface Tool {
  name: string;
  pattern: string;
  verdict: Verdict;
  rule: string;
  reason: string;
}

export interface ToolGroup {
  name: string;
  pattern: string;
  remark: string;
  tools: Tool[];
}

export interface Sandbox {
  level: string;
  tier: string;
  weakened: { name: string; status: 'partial' | 'degraded' | 'unavailable'; reason: string }[];
  network: {
    wanted: Verdict | null;
    effective: Verdict;
    runtime_lock: { state: 'none' } | { state: 'locked'; source: string; reason: string };
  };
  networkReadOnly?: string; // The reason.
}

export interface Grant {
  id: string;
  kind: string;
  target: string;
  identity: string;
  created: string;
}

// The optional parts are missing while the policy is broken.
export interface State {
  project: string; // Empty in / and the home folder.
  policyFile: string; // The project's, or else the user's. Empty if there is none.
  notices: string[];
  grants: Grant[];
  agents?: string[];
  groups?: ToolGroup[];
  sandbox?: Sandbox;
  // Whichever agent was asked for: the project's, with no agent, and then each that differs.
  networks?: { agent: string; effective: Verdict }[];
}

export interface Call extends Subject {
  time: string;
  project: string;
  agent: string | null;
  identity: string;
  arguments: unknown;
  verdict: Verdict;
  effects: { kind: string; target: string; verdict: Verdict; rule: string; reason: string }[];
  approval?: string;
  outcome: 'started' | 'ok' | 'error' | 'refused' | 'withheld' | 'cancelled' | 'passed';
  detail?: string;
  step?: string; // If it has changed files.
}

export interface Undo {
  preview: string;
  steps: number;
  paths: number;
  conflicts: number;
  undone: boolean;
}
