find_package(GTest REQUIRED)
include(GoogleTest)

# They would take longer to optimise than to run.
add_compile_options($<$<CONFIG:Release>:-O0> $<$<CONFIG:Release>:-Wp,-U_FORTIFY_SOURCE>)
set(precompiler base_test)
list(APPEND common_headers <gmock/gmock.h>)

add_library(test_world STATIC ruleset/world.cc)
target_link_libraries(test_world PUBLIC toolgate_ruleset GTest::gtest)

# One test program for each folder. `unit_tests` builds them all.
add_custom_target(unit_tests)
function(toolgate_test folder)
  add_executable(${folder}_test ${ARGN})
  target_link_libraries(${folder}_test PRIVATE
    toolgate_${folder} test_world dep::json dep::re2 GTest::gmock_main)
  toolgate_unity(${folder}_test)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST)
  add_dependencies(unit_tests ${folder}_test)
endfunction()

foreach(folder base rpc identity ruleset sandbox mcp state gate tools agents)
  toolgate_sources(${folder})
  list(REMOVE_ITEM sources ruleset/world.cc)
  toolgate_test(${folder} ${sources})
endforeach()
add_subdirectory(fuzz)

if(TOOLGATE_SANITIZE STREQUAL "thread" AND TARGET sandbox_test)
  target_sources(sandbox_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/sanitizer_defaults.cc)
endif()
