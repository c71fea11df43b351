# Libraries are linked statically or used as headers: loading them would cost each start of the
# gate several milliseconds. libcurl, libssl, libjose and libpq are loaded when first needed.
find_package(Threads REQUIRED)

function(toolgate_static_library name)
  find_library(${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_LINK_LIBRARIES Threads::Threads)
endfunction()

function(toolgate_header_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(dep::${name} INTERFACE IMPORTED)
  set_target_properties(dep::${name} PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

toolgate_static_library(crypto)
toolgate_static_library(gumbo)
toolgate_static_library(re2)
toolgate_static_library(seccomp)
toolgate_static_library(sodium)
toolgate_static_library(sqlite3)

toolgate_header_library(asio asio/io_context.hpp)
toolgate_header_library(beast boost/beast/http/basic_parser.hpp)
toolgate_header_library(cli11 CLI/CLI.hpp)
toolgate_header_library(curl curl/curl.h)
toolgate_header_library(dtl dtl/dtl.hpp)
toolgate_header_library(fmt fmt/core.h)
toolgate_header_library(jose jose/jws.h)
toolgate_header_library(json nlohmann/json.hpp)
toolgate_header_library(pq postgresql/libpq-fe.h)
toolgate_header_library(protozero protozero/pbf_writer.hpp)
toolgate_header_library(spdlog spdlog/logger.h)
toolgate_header_library(toml toml++/toml.h)
toolgate_header_library(xxhash xxhash.h)
