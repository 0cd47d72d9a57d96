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
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sluice ${packages}/sluice SYMBOLIC)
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
endif()
