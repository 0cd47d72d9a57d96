# The installed tree, which may be moved: no file in it names its prefix.
# The plugins, and what the Python wheel also holds, are installed by their own folders.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(templates ${PROJECT_SOURCE_DIR}/packaging)
set(made ${PROJECT_BINARY_DIR}/packaging)
set(documents ${CMAKE_INSTALL_DATADIR}/doc/sluice)
set(cmake_package ${CMAKE_INSTALL_LIBDIR}/cmake/Sluice)

# Installs packaging/TEMPLATE.in as FOLDER/NAME. It sees @to_prefix@, the way from FOLDER to the
# prefix, and @bin@, @lib@, @include@ and @man@, the ways from there.
function(sluice_install_template template folder name)
  foreach(part bin lib include man)
    string(TOUPPER ${part} upper)
    file(RELATIVE_PATH ${part} ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_${upper}DIR})
  endforeach()
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full)
  file(RELATIVE_PATH to_prefix ${full} ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
  configure_file(${templates}/${template}.in ${made}/${template} @ONLY)
  install(FILES ${made}/${template} DESTINATION ${folder} RENAME ${name})
endfunction()

# The preload. It looks for its modules in its own folder.
list(TRANSFORM SLUICE_MPIS PREPEND sluice_ OUTPUT_VARIABLE mpi_modules)
install(TARGETS sluice_loader EXPORT SluiceTargets)
install(TARGETS ${mpi_modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# The benchmarks stay off the PATH, where a centre has other programs of these names.
get_directory_property(benchmarks DIRECTORY osu-bench BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM benchmarks osu_harness)
install(TARGETS ${benchmarks} stirred_heat DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/sluice)
foreach(benchmark IN LISTS benchmarks)
  get_target_property(links ${benchmark} SLUICE_LINKS)
  if(links)
    install(FILES ${links} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/sluice)
  endif()
endforeach()

if(TARGET sluice_hdf5)
  set_target_properties(sluice_hdf5 PROPERTIES EXPORT_NAME hdf5 INTERFACE_LINK_LIBRARIES
    "$<BUILD_INTERFACE:mpi::${SLUICE_MPI}>;$<INSTALL_INTERFACE:MPI::MPI_C>")
  target_include_directories(sluice_hdf5 INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  install(TARGETS sluice_hdf5 EXPORT SluiceHdf5Targets)
  install(EXPORT SluiceHdf5Targets NAMESPACE Sluice:: DESTINATION ${cmake_package})
  install(FILES include/sluice_hdf5.h TYPE INCLUDE)
  sluice_install_template(sluice-hdf5.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig sluice-hdf5.pc)
endif()

# Libraries from outside the system's folders are found again without LD_LIBRARY_PATH.
foreach(target IN LISTS mpi_modules benchmarks ITEMS
        sluice_c sluice_chunks sluice_command sluice_cuda sluice_hdf5 sluice_hdf5_filter)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()

# For CMake, pkg-config and `module load`.
set_target_properties(sluice_c PROPERTIES EXPORT_NAME engine)
set_target_properties(sluice_loader PROPERTIES EXPORT_NAME preload)
target_include_directories(sluice_c INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(EXPORT SluiceTargets NAMESPACE Sluice:: DESTINATION ${cmake_package})
write_basic_package_version_file(${made}/SluiceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${templates}/SluiceConfig.cmake ${made}/SluiceConfigVersion.cmake
        DESTINATION ${cmake_package})
sluice_install_template(sluice.pc ${CMAKE_INSTALL_LIBDIR}/pkgconfig sluice.pc)
sluice_install_template(modulefile ${CMAKE_INSTALL_DATADIR}/modulefiles/sluice ${PROJECT_VERSION})

install(FILES LICENSE README.md DESTINATION ${documents})
install(DIRECTORY docs examples DESTINATION ${documents} PATTERN CMakeLists.txt EXCLUDE)

# Manual pages and completion come from the help of the command, so it must run here.
find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND OR CMAKE_CROSSCOMPILING OR SLUICE_SANITIZE)
  message(STATUS "Manual pages and completion: not built (need Python 3.10, and a native build "
                 "with no sanitizer)")
  return()
endif()
file(GLOB_RECURSE reference_sources ${templates}/reference/*.py python/sluice/*.py)
add_custom_command(OUTPUT ${made}/share/man/man1/sluice.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${made}/share
  COMMAND Python3::Interpreter -B -m reference $<TARGET_FILE:sluice_command>
          ${PROJECT_SOURCE_DIR}/docs/settings.md ${made}/share
  DEPENDS sluice_command sluice_c docs/settings.md ${reference_sources}
  WORKING_DIRECTORY ${templates} COMMENT "Writing manual pages and completion" VERBATIM)
add_custom_target(sluice_reference ALL DEPENDS ${made}/share/man/man1/sluice.1)
install(DIRECTORY ${made}/share/man/ TYPE MAN)
install(DIRECTORY ${made}/share/bash-completion ${made}/share/zsh TYPE DATA)
