add_library(toolgate_base STATIC
  digest.cc
  format.cc
  json.cc
  json_scanner.cc
  result.cc
  text.cc)
target_link_libraries(toolgate_base PUBLIC dep::fmt PRIVATE dep::crypto dep::json)
