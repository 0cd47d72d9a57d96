include(GNUInstallDirs)

add_library(sluice_chunks MODULE chunks.cpp)
set_target_properties(sluice_chunks PROPERTIES OUTPUT_NAME sluice-chunks)
target_link_libraries(sluice_chunks PRIVATE sluice_hdf5_chunk)
target_link_options(sluice_chunks PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/engine/exports.map")
install(TARGETS sluice_chunks LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# The package lies in sluice/python under the libraries, where the command looks for it.
set(packages ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sluice/python)
configure_file(start.py ${packages}/start.py COPYONLY)
if(IS_SYMLINK ${packages}/sluice)  # as an earlier release made it
  file(REMOVE ${packages}/sluice)
endif()
file(GLOB_RECURSE stale ${packages}/sluice/*.py)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} sluice/*.py)
file(REMOVE ${packages}/sluice/py.typed ${stale})
foreach(module IN LISTS modules ITEMS sluice/py.typed)
  get_filename_component(folder ${packages}/${module} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${packages}/${module} SYMBOLIC)
endforeach()
install(FILES start.py DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice/python)
# A wheel is the other way round: the package holds bin and lib.
if(SLUICE_WHEEL)
  add_custom_target(wheel_contents)
  add_dependencies(wheel_contents sluice_c sluice_chunks sluice_command)
  if(TARGET sluice_hdf5_filter)
    add_dependencies(wheel_contents sluice_hdf5_filter)
  endif()
else()
  install(DIRECTORY sluice DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice/python
    PATTERN __pycache__ EXCLUDE)
  # Users cannot write into an installation, so each process of theirs would compile the package.
  find_program(SLUICE_BYTECODE_PYTHON python3 HINTS /usr/bin)
  if(SLUICE_BYTECODE_PYTHON)
    add_custom_command(OUTPUT bytecode.stamp
      COMMAND ${SLUICE_BYTECODE_PYTHON} -m compileall -qq -f --invalidation-mode checked-hash
              -d sluice ${packages}/sluice || ${CMAKE_COMMAND} -E true  # it may be too old
      COMMAND ${CMAKE_COMMAND} -E touch bytecode.stamp
      DEPENDS ${modules} COMMENT "Compiling the Python package")
    add_custom_target(sluice_bytecode DEPENDS bytecode.stamp)
    add_dependencies(sluice_chunks sluice_bytecode)
    install(DIRECTORY ${packages}/sluice DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice/python
      FILES_MATCHING PATTERN *.pyc)
  endif()
endif()
