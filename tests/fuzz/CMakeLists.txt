add_library(toolgate_fuzz STATIC
  broker.cc framing.cc identities.cc importers.cc messages.cc patterns.cc requests.cc shell.cc)
target_link_libraries(toolgate_fuzz PUBLIC toolgate_cli test_world PRIVATE dep::json)
toolgate_unity(toolgate_fuzz)

toolgate_test(fuzz seeds_test.cc)

# Only clang links it, in scripts/fuzz.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
target_link_libraries(fuzzer PRIVATE toolgate_fuzz)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
