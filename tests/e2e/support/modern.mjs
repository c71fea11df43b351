// What every request of protocol 2026-07-28 carries.
export const modernVersion = '2026-07-28';

export const modernMeta = (capabilities = { elicitation: {} }) => ({
  'io.modelcontextprotocol/protocolVersion': modernVersion,
  'io.modelcontextprotocol/clientCapabilities': capabilities,
});

// What a retry adds to its params, to answer the gate's prompt in this `input_required` result.
export const answerTo = ({ requestState }, decision) => ({
  requestState,
  inputResponses: { toolgate: { action: 'accept', content: { decision } } },
});
