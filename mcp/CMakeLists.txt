add_library(toolgate_mcp STATIC
  client.cc
  eras.cc
  event_stream.cc
  handshake.cc
  http_access.cc
  http_client_transport.cc
  http_server.cc
  http_streams.cc
  input_rounds.cc
  listing.cc
  message.cc
  mirrored_headers.cc
  peer.cc
  reply.cc
  stateless_server.cc
  stdio_transport.cc
  transport.cc)
target_link_libraries(toolgate_mcp PUBLIC toolgate_base)
toolgate_unity(toolgate_mcp)
