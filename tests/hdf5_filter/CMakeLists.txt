if(NOT TARGET sluice_hdf5_filter)
  message(STATUS "The HDF5 filter is not tested, since it is not built")
  return()
endif()
add_test(NAME hdf5.filter
         COMMAND ${SLUICE_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_filter.py)
set_tests_properties(hdf5.filter PROPERTIES TIMEOUT 120 ENVIRONMENT
  "SLUICE=$<TARGET_FILE:sluice_command>;HDF5_PLUGIN_PATH=$<TARGET_FILE_DIR:sluice_hdf5_filter>")
