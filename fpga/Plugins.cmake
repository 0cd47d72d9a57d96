# The two plugins of engine/fpga/card.h. Each is built where its tool is found.
include(GNUInstallDirs)

add_library(sluice_fpga_jobs STATIC EXCLUDE_FROM_ALL host/job_card.cpp)

function(sluice_fpga_plugin target name source)
  add_library(${target} MODULE ${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE sluice_fpga_jobs ${ARGN})
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/host/exports.map")
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

if(verilator_FOUND)
  sluice_verilate(sluice_kernel_model sluice_kernel)
  add_library(sluice_fpga_board STATIC sim/board.cpp sim/memory.cpp)
  set_target_properties(sluice_fpga_board PROPERTIES UNITY_BUILD ON)
  target_compile_options(sluice_fpga_board PRIVATE -Og)
  target_link_libraries(sluice_fpga_board PRIVATE sluice_kernel_model)
  sluice_fpga_plugin(sluice_fpga_sim sluice-fpga-sim sim/simulated_card.cpp sluice_fpga_board)
endif()

# XRT has no usable package file. AMD's installation keeps its headers in include/, and Debian's in
# include/xrt/.
if(SLUICE_FPGA)
  set(xrt_homes $ENV{XILINX_XRT} /opt/xilinx/xrt)
  find_path(XRT_INCLUDE_DIR xclbin.h HINTS ${xrt_homes} PATH_SUFFIXES include xrt)
  find_library(XRT_LIBRARY xrt_coreutil HINTS ${xrt_homes} PATH_SUFFIXES lib)
  find_path(XRT_UUID_INCLUDE_DIR uuid/uuid.h)
  find_library(XRT_UUID_LIBRARY uuid)
endif()
if(SLUICE_FPGA AND XRT_INCLUDE_DIR AND XRT_LIBRARY AND XRT_UUID_INCLUDE_DIR AND XRT_UUID_LIBRARY)
  message(STATUS "FPGA plugin: ${XRT_LIBRARY}")
  add_library(sluice_xrt INTERFACE)
  target_include_directories(sluice_xrt SYSTEM INTERFACE ${XRT_INCLUDE_DIR} ${XRT_UUID_INCLUDE_DIR})
  target_link_libraries(sluice_xrt INTERFACE ${XRT_LIBRARY} ${XRT_UUID_LIBRARY})
  sluice_fpga_plugin(sluice_fpga sluice-fpga host/xrt_card.cpp sluice_xrt)
  set_target_properties(sluice_fpga PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  message(STATUS "FPGA plugin: not built (needs XRT and libuuid, with their headers)")
endif()
