# CPack runs this on the staged files. It writes the copyright file: the table in `copyright`, and
# the notices of each package in it. One that is missing stops the packaging.
file(READ ${CMAKE_CURRENT_LIST_DIR}/copyright text)
string(REPEAT "=" 78 rule)

string(REGEX MATCHALL "[a-z0-9-]+-dev" packages "${text}")
foreach(package IN LISTS packages)
  execute_process(COMMAND dpkg-query --show "--showformat=\${Version}" ${package}
                  OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
  file(READ /usr/share/doc/${package}/copyright notice)
  string(APPEND text "\n${rule}\n${package} ${version}\n${rule}\n\n${notice}")
endforeach()

if(CPACK_GENERATOR STREQUAL "DEB")
  set(prefix ${CPACK_TEMPORARY_INSTALL_DIRECTORY}/usr)
else()
  # The notices point to these, which only a Debian system has.
  set(prefix ${CPACK_TEMPORARY_INSTALL_DIRECTORY})
  foreach(licence IN ITEMS Apache-2.0 LGPL-2.1)
    file(READ /usr/share/common-licenses/${licence} notice)
    string(APPEND text "\n${rule}\n/usr/share/common-licenses/${licence}\n${rule}\n\n${notice}")
  endforeach()
endif()
file(WRITE ${prefix}/share/doc/toolgate/copyright "${text}")
