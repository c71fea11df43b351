// A model that makes the tool calls it is told to, one a turn, and keeps what it was sent.
import http from 'node:http';
import { json } from 'node:stream/consumers';

// One conversation. A step is a call {name, args}, or a function that is given this task and
// returns one, perhaps after a wait.
class Task {
  tools = []; // Those of the latest request, as {name, parameters}.
  results = []; // The text that came back for each step.
  requests = []; // Their bodies.
  isFinished = false;

  constructor(number, steps) {
    this.prompt = `Do scripted task ${number}.`;
    this.steps = steps;
  }

  get toolNames() {
    return this.tools.map(({ name }) => name);
  }
}

// A step that is taken after `change`.
export const after = (change, step) => async () => {
  await change();
  return step;
};

export class ScriptedModel {
  #dialect;
  #tasks = [];
  #turns = 0;
  errors = [];
  pages = new Map(); // By path. Its server is all that a CLI can reach.
  server = http.createServer((request, response) =>
    this.#serve(request, response).catch((error) => {
      this.errors.push(error);
      response.writeHead(400).end();
    }),
  );

  constructor(dialect) {
    this.#dialect = dialect;
  }

  // An agent or subagent that is given the task's `prompt` is led through these steps.
  task(steps) {
    const task = new Task(this.#tasks.length + 1, steps);
    this.#tasks.push(task);
    return task;
  }

  // Whether a tool's result has told it this, in any task.
  wasTold(text) {
    return this.#tasks.some(({ results }) => results.some((result) => result.includes(text)));
  }

  async #serve(request, response) {
    if (this.pages.has(request.url)) return response.end(this.pages.get(request.url));
    if (!this.#dialect.path.test(request.url)) return response.writeHead(404).end();
    const body = await json(request);
    const id = `turn_${++this.#turns}`;
    const step = await this.#nextStep(body);
    const turn = step ? { id, call: { id: `call_${id}`, ...step } } : { id, text: 'Done.' };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of this.#dialect.events(turn, body)) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }

  // The history tells the step, so a request that is sent again gets the same one.
  async #nextStep(body) {
    const tools = this.#dialect.tools(body);
    if (tools.length === 0) return undefined; // It wants a title or a summary.

    let task;
    let results = [];
    for (const { prompt, result } of this.#dialect.history(body)) {
      const named = this.#tasks.find((candidate) => prompt?.includes(candidate.prompt));
      if (named && named !== task) [task, results] = [named, []];
      if (result !== undefined) results.push(result);
    }
    if (!task) return undefined;

    task.requests.push(body);
    Object.assign(task, { tools, results, isFinished: results.length >= task.steps.length });
    const step = task.steps[results.length];
    return typeof step === 'function' ? step(task) : step;
  }
}
