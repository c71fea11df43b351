add_library(toolgate_base STATIC
  async/event_loop.cc
  async/folder_events.cc
  async/line_reader.cc
  async/task.cc
  async/writer.cc
  digest.cc
  fd.cc
  files.cc
  format.cc
  json.cc
  json_scanner.cc
  log.cc
  process.cc
  result.cc
  stamps.cc
  text.cc)
target_link_libraries(toolgate_base
  PUBLIC dep::fmt
  PRIVATE dep::asio dep::crypto dep::json dep::spdlog)
