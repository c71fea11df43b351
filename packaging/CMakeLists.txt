# What is installed, and the .deb and tarball that CPack makes of it.
install(TARGETS toolgate)

# The same objects, linked against the glibc that scripts/package unpacks.
set(old_glibc ${PROJECT_BINARY_DIR}/old-glibc)
add_executable(toolgate_portable EXCLUDE_FROM_ALL ../cli/main.cc older_glibc.cc)
target_link_libraries(toolgate_portable PRIVATE ${toolgate_layers} toolgate_cli
  -l:libpthread.so.0 -l:libdl.so.2 -l:libutil.so.1 -l:librt.so.1)
target_link_options(toolgate_portable PRIVATE -s -static-libstdc++ -static-libgcc
  --sysroot=${old_glibc} -B${old_glibc}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}
  -L${old_glibc}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} -L${old_glibc}/lib/${CMAKE_LIBRARY_ARCHITECTURE})

# Not written into the build folder, which `sudo cmake --install` would leave with root's files.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
install(CODE "set(emulator ${emulator})")
install(CODE [[
  execute_process(COMMAND mktemp --directory OUTPUT_VARIABLE manual
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${emulator} "$<TARGET_FILE:toolgate>" --write-manual "${manual}/share"
                  COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL "${manual}/share/" DESTINATION "${CMAKE_INSTALL_PREFIX}/share" NO_SOURCE_PERMISSIONS)
  file(REMOVE_RECURSE "${manual}")]])
install(FILES apparmor/toolgate DESTINATION share/toolgate/apparmor)
install(FILES systemd/toolgate.service DESTINATION lib/systemd/system)
foreach(page README CHANGELOG CONTRIBUTING SECURITY)
  install(FILES ${PROJECT_SOURCE_DIR}/${page}.md TYPE DOC)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

string(REPLACE x86_64 x64 npm_cpu ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 npm_cpu ${npm_cpu})
configure_file(package.json.in package.json @ONLY NO_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME toolgate-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The toolgate project" CACHE STRING "Who makes the package: NAME <EMAIL>")
set(CPACK_PACKAGE_DESCRIPTION "\
It decides whether each tool call of an agent is allowed, put to the user
or refused, records it, and runs the tool in a sandbox that is made from
the same policy. It works as an MCP proxy and as an agent CLI's hook.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS
  ${CMAKE_CURRENT_SOURCE_DIR}/Copyright.cmake ${CMAKE_CURRENT_SOURCE_DIR}/DebianLayout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# These libraries are loaded with dlopen, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libcurl4 (>= 7.85), libssl3")
if(CMAKE_CROSSCOMPILING)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6 (>= 2.36)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, libnotify-bin")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libjose0, libpq5")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
