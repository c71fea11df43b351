// The four model APIs, as far as a scripted model needs them. For each:
//   path            matches the address of a request for the model's next turn
//   tools(body)     the tools offered, as {name, parameters}
//   history(body)   in order, {prompt} for what the user said and {result} for what a tool did
//   events(turn)    the stream for {text}, or for {call: {id, name, args}}

const list = (value) => [value ?? []].flat();
const textOf = (content) =>
  list(content)
    .map((part) => part.text ?? (typeof part === 'string' ? part : JSON.stringify(part)))
    .join('\n');

export const messages = {
  path: /\/v1\/messages(\?|$)/,
  tools: (body) => list(body.tools).map((tool) => ({ ...tool, parameters: tool.input_schema })),
  history: (body) =>
    body.messages
      .filter(({ role }) => role === 'user')
      .flatMap(({ content }) => list(content))
      .map((part) =>
        part.type === 'tool_result' ? { result: textOf(part.content) } : { prompt: textOf(part) },
      ),
  events({ id, text, call }, { model }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id, type: 'message', role: 'assistant', model, content: [], usage };
    const block = call
      ? { type: 'tool_use', id: call.id, name: call.name, input: {} }
      : { type: 'text', text: '' };
    const delta = call
      ? { type: 'input_json_delta', partial_json: JSON.stringify(call.args) }
      : { type: 'text_delta', text };
    return [
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ];
  },
};

// A tool in a namespace is called NAMESPACE.TOOL here. One that takes text has a string as `args`.
export const responses = {
  path: /\/v1\/responses$/,
  tools: (body) =>
    [body, ...body.input]
      .flatMap(({ tools }) => list(tools))
      .flatMap((tool) =>
        tool.type === 'namespace'
          ? tool.tools.map((inner) => ({ ...inner, name: `${tool.name}.${inner.name}` }))
          : [{ name: tool.type, ...tool }],
      ),
  history: (body) =>
    body.input.flatMap(({ type, role, content, output }) => {
      if (type?.endsWith('_call_output')) return [{ result: textOf(output) }];
      return role === 'user' || type === 'agent_message' ? [{ prompt: textOf(content) }] : [];
    }),
  events({ id, text, call }) {
    let item = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] };
    if (call) {
      const [name, namespace] = call.name.split('.').reverse();
      const input =
        typeof call.args === 'string'
          ? { type: 'custom_tool_call', input: call.args }
          : { type: 'function_call', arguments: JSON.stringify(call.args) };
      item = { call_id: call.id, name, namespace, ...input };
    }
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ];
  },
};

export const chatCompletions = {
  path: /\/v1\/chat\/completions$/,
  tools: (body) => list(body.tools).map((tool) => tool.function ?? tool.custom),
  history: (body) =>
    body.messages.flatMap(({ role, content }) => {
      if (role === 'tool') return [{ result: textOf(content) }];
      return role === 'user' ? [{ prompt: textOf(content) }] : [];
    }),
  events({ id, text, call }) {
    const invocation = call && { name: call.name, arguments: JSON.stringify(call.args) };
    const delta = call
      ? { tool_calls: [{ index: 0, id: call.id, type: 'function', function: invocation }] }
      : { content: text };
    return [
      { id, choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] },
      { id, choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }] },
    ];
  },
};

export const generateContent = {
  path: /:streamGenerateContent/,
  tools: (body) =>
    list(body.tools)
      .flatMap((group) => list(group.functionDeclarations))
      .map((tool) => ({ parameters: tool.parametersJsonSchema, ...tool })),
  history: (body) =>
    body.contents
      .filter(({ role }) => role === 'user')
      .flatMap(({ parts }) => parts)
      .map((part) => {
        const response = part.functionResponse?.response;
        if (!response) return { prompt: textOf(part) };
        return { result: textOf(response.error ?? response.output ?? response) };
      }),
  events({ text, call }) {
    const content = { role: 'model', parts: [call ? { functionCall: call } : { text }] };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [{ candidates: [{ index: 0, content, finishReason: 'STOP' }], usageMetadata }];
  },
};
