# Compiles the sources of each folder as one unit, which more than halves the time of a clean
# build. So names in an unnamed namespace must differ within a folder. The target that `precompiler`
# names precompiles `common_headers` for all. The further arguments are sources that stay apart.
set(precompiler toolgate_base)
set(common_headers ${PROJECT_SOURCE_DIR}/base/standard_headers.h)
function(toolgate_unity target)
  if(NOT TOOLGATE_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes an included source for a header, in which a lambda's type would be a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  if(target STREQUAL precompiler)
    target_precompile_headers(${target} PRIVATE ${common_headers})
  else()
    target_precompile_headers(${target} REUSE_FROM ${precompiler})
  endif()
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${ARGN})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Sets `sources` to those in and below a folder, so that a new file needs no line here.
function(toolgate_sources folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cc)
  set(sources ${sources} PARENT_SCOPE)
endfunction()

# toolgate_library(FOLDER [ON FOLDER...] [WITH LIBRARY...] [APART SOURCE...] [LESS SOURCE...]
#                  [MORE SOURCE...])
# makes toolgate_FOLDER of a top-level folder.
function(toolgate_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "ON;WITH;APART;LESS;MORE")
  toolgate_sources(${folder})
  list(REMOVE_ITEM sources ${given_LESS})
  list(APPEND sources ${given_MORE})
  list(TRANSFORM given_ON PREPEND toolgate_)
  list(TRANSFORM given_WITH PREPEND dep::)
  add_library(toolgate_${folder} STATIC ${sources})
  target_link_libraries(toolgate_${folder} PUBLIC ${given_ON} dep::fmt PRIVATE ${given_WITH})
  toolgate_unity(toolgate_${folder} ${given_APART})
endfunction()
