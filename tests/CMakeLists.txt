find_package(GTest REQUIRED)
include(GoogleTest)

# One test program for each folder. `unit_tests` builds them all.
add_custom_target(unit_tests)
function(toolgate_test folder)
  add_executable(${folder}_test ${ARGN})
  target_link_libraries(${folder}_test PRIVATE toolgate_${folder} GTest::gmock_main)
  toolgate_unity(${folder}_test)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST)
  add_dependencies(unit_tests ${folder}_test)
endfunction()

add_subdirectory(base)
add_subdirectory(identity)
add_subdirectory(ruleset)
add_subdirectory(sandbox)
add_subdirectory(mcp)
add_subdirectory(gate)
