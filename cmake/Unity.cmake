# Compiles the sources of each folder as one unit, which more than halves the time of a clean
# build. So names in an unnamed namespace must differ within a folder. The first target also
# precompiles the standard headers for all.
function(toolgate_unity target)
  if(NOT TOOLGATE_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes an included source for a header, in which a lambda's type would be a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  if(target STREQUAL "toolgate_base")
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/base/standard_headers.h)
  else()
    target_precompile_headers(${target} REUSE_FROM toolgate_base)
  endif()
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${ARGN}) # These stay apart.
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
