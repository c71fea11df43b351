cmake_minimum_required(VERSION 3.25)
project(toolgate VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "One policy between AI agents and their tools")

option(TOOLGATE_TESTS "Build the tests and benchmarks" OFF)
option(TOOLGATE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TOOLGATE_UNITY "Compile each folder as one unit; turn it off for quick rebuilds" ON)
option(TOOLGATE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Unity.cmake)
include(GNUInstallDirs)

add_subdirectory(base)
add_subdirectory(identity)
add_subdirectory(ruleset)
add_subdirectory(sandbox)
add_subdirectory(mcp)
add_subdirectory(gate)
add_subdirectory(packaging)

if(TOOLGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
