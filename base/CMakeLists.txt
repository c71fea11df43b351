add_library(toolgate_base STATIC
  async/event_loop.cc
  async/folder_events.cc
  async/line_reader.cc
  async/spare_memory.cc
  async/task.cc
  async/writer.cc
  digest.cc
  fd.cc
  files.cc
  format.cc
  json.cc
  json_scanner.cc
  log.cc
  net/address.cc
  net/connect.cc
  net/connection.cc
  net/http.cc
  net/http_client.cc
  net/local_socket.cc
  net/sockets.cc
  net/tls.cc
  net/upstream_proxy.cc
  net/url.cc
  net/web_url.cc
  process.cc
  result.cc
  stamps.cc
  text.cc)
target_link_libraries(toolgate_base
  PUBLIC dep::fmt
  PRIVATE dep::asio dep::beast dep::json dep::spdlog dep::crypto ${CMAKE_DL_LIBS})
toolgate_unity(toolgate_base async/event_loop.cc digest.cc format.cc json.cc log.cc)
