cmake_minimum_required(VERSION 3.25)
project(toolgate VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "One policy between AI agents and their tools")

option(TOOLGATE_TESTS "Build the tests and benchmarks" OFF)
set(TOOLGATE_SANITIZE "" CACHE STRING "The sanitizers to build with: address,undefined or thread")
option(TOOLGATE_UNITY "Compile each folder as one unit; turn it off for quick rebuilds" ON)
option(TOOLGATE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)
include(GNUInstallDirs)

toolgate_library(base WITH asio beast crypto curl dtl json protozero spdlog
  APART base/async/event_loop.cc base/digest.cc base/format.cc base/json.cc base/log.cc)
toolgate_library(rpc ON base)
toolgate_library(identity ON base)
# Each agent's facts are part of the engine, so that its secrets are guarded for every user of that.
file(GLOB agent_facts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} agents/*/facts.cc)
toolgate_library(ruleset ON identity WITH re2 toml APART ruleset/syntax/document.cc
  MORE ${agent_facts})
toolgate_library(sandbox ON ruleset WITH seccomp)
toolgate_library(mcp ON rpc WITH jose)
toolgate_library(state ON sandbox WITH pq sodium sqlite3)
toolgate_library(gate ON sandbox mcp state WITH re2 xxhash)
toolgate_library(tools ON gate WITH gumbo re2)
toolgate_library(agents ON tools WITH dtl re2 LESS ${agent_facts})
toolgate_library(lsp ON agents)
toolgate_library(acp ON agents)
toolgate_library(team ON gate)
toolgate_library(cli ON acp lsp team WITH cli11 LESS cli/main.cc)
target_link_libraries(toolgate_base PRIVATE ${CMAKE_DL_LIBS})

# An agent's plugin, and the files of the gateway's page, go into the program as strings.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} agents/*/*.js team/page/*)
foreach(path IN LISTS embedded)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX REPLACE "^(agents|team)/" "" name ${path})
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"js(@text@)js\"" @ONLY)
endforeach()
foreach(target toolgate_agents toolgate_team)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endforeach()

add_executable(toolgate cli/main.cc)
# Of a template's copies the linker keeps the first. With the layers of a call in front, a call runs
# their better optimised copies, and maps fewer of the program's pages.
set(toolgate_layers base rpc identity ruleset mcp state gate sandbox)
list(TRANSFORM toolgate_layers REPLACE ".+" "$<FILTER:$<TARGET_OBJECTS:toolgate_\\0>,EXCLUDE,pch>")
target_link_libraries(toolgate PRIVATE ${toolgate_layers} toolgate_cli)
if(TOOLGATE_SANITIZE)
  target_sources(toolgate PRIVATE tests/sanitizer_defaults.cc)
else()
  target_link_options(toolgate PRIVATE
    -static-libstdc++ -static-libgcc LINKER:-z,pack-relative-relocs)
endif()
# No proxied call passes through these, so they are optimised less, and compile sooner.
foreach(target toolgate_agents toolgate_acp toolgate_lsp toolgate_cli toolgate)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_subdirectory(packaging)

if(TOOLGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
