add_library(toolgate_mcp STATIC
  handshake.cc
  listing.cc
  message.cc
  peer.cc
  reply.cc
  stdio_transport.cc)
target_link_libraries(toolgate_mcp PUBLIC toolgate_base)
