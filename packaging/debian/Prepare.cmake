# CPack runs this on the staged tree. Its own search for libraries would make a user who wants only
# the preload install UCX, libfabric, XRT, HDF5 and one particular MPI.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(usr ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})

# Only the command, the preload and the engine must load.
set(core "/(bin/sluice|libsluice(-openmpi|-mpich|-engine)?\\.so[.0-9]*)$")
file(GLOB_RECURSE files ${usr}/bin/* ${usr}/lib*/*)
foreach(file IN LISTS files)
  file(READ ${file} magic LIMIT 4 HEX)
  if(IS_SYMLINK ${file} OR NOT magic STREQUAL 7f454c46)
    continue()
  elseif(file MATCHES "${core}")
    list(APPEND required ${file})
  else()
    list(APPEND optional ${file})
  endif()
endforeach()

# dpkg-shlibdeps works only beside a debian/control.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
execute_process(
  COMMAND dpkg-shlibdeps -O --warnings=0 --ignore-missing-info
          -dDepends ${required} -dRecommends ${optional}
  WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY}
  OUTPUT_VARIABLE fields ERROR_VARIABLE errors RESULT_VARIABLE status)
if(NOT status EQUAL 0 OR NOT fields MATCHES "shlibs:Depends=([^\n]+)")
  message(FATAL_ERROR "dpkg-shlibdeps, of the package dpkg-dev, failed: ${status}\n${errors}")
endif()
set(CPACK_DEBIAN_PACKAGE_DEPENDS ${CMAKE_MATCH_1})
if(fields MATCHES "shlibs:Recommends=([^\n]+)")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", ${CMAKE_MATCH_1}")
endif()

# Debian has its own places for these, and compresses manual pages.
configure_file(${CPACK_RESOURCE_FILE_LICENSE}
               ${usr}/share/doc/${CPACK_DEBIAN_PACKAGE_NAME}/copyright COPYONLY)
if(EXISTS ${usr}/share/man)
  file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
  execute_process(COMMAND gzip -9nr ${usr}/share/man COMMAND_ERROR_IS_FATAL ANY)
endif()
