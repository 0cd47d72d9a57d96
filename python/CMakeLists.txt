# The package lies in sluice/python under the libraries, where the command looks for it.
include(GNUInstallDirs)
set(packages ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/sluice/python)
file(MAKE_DIRECTORY ${packages})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sluice ${packages}/sluice SYMBOLIC)
install(DIRECTORY sluice DESTINATION ${CMAKE_INSTALL_LIBDIR}/sluice/python
  PATTERN __pycache__ EXCLUDE)
