option(SLUICE_FPGA "Build the FPGA's plugins if Verilator or XRT is found" ON)
if(SLUICE_FPGA)
  find_package(verilator 5 QUIET)
endif()

# Packages come first.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS rtl/*.sv)
set(packages ${modules})
list(FILTER packages INCLUDE REGEX "/[^/]*_pkg.sv$")
list(FILTER modules EXCLUDE REGEX "/[^/]*_pkg.sv$")
set(rtl ${CMAKE_CURRENT_SOURCE_DIR}/rtl/sluice_pkg.sv ${packages} ${modules})
list(REMOVE_DUPLICATES rtl)
set(SLUICE_RTL ${rtl} CACHE INTERNAL "")
set(SLUICE_SIMULATES ${verilator_FOUND} CACHE INTERNAL "")

# Makes a static library with the class V<top>, a cycle-by-cycle model of that module.
function(sluice_verilate target top)
  find_package(Threads REQUIRED)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target})
  add_custom_command(OUTPUT ${folder}/model.cpp DEPENDS ${SLUICE_RTL} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${VERILATOR_BIN} --cc --top-module ${top} --Mdir ${folder} -Wno-fatal -Wno-lint
            -Wno-style --assert --x-initial unique --output-split 0 ${SLUICE_RTL}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DTOP=${top}
            -P ${PROJECT_SOURCE_DIR}/cmake/JoinVerilated.cmake
    BYPRODUCTS ${folder}/slow.cpp ${folder}/V${top}.h
    COMMENT "Verilating ${top}")
  add_library(${target} STATIC ${folder}/model.cpp ${folder}/slow.cpp)
  # More optimisation takes longer to compile than it saves in the tests.
  target_compile_options(${target} PRIVATE -w -Og)
  set_source_files_properties(${folder}/slow.cpp PROPERTIES COMPILE_OPTIONS -O0)
  target_include_directories(${target} SYSTEM PUBLIC ${folder})
  target_link_libraries(${target} PUBLIC sluice_verilated)
endfunction()

if(verilator_FOUND)
  message(STATUS "FPGA simulator: Verilator ${verilator_VERSION}")
  find_package(Threads REQUIRED)
  set(runtime ${VERILATOR_ROOT}/include)
  add_library(sluice_verilated STATIC ${runtime}/verilated.cpp ${runtime}/verilated_threads.cpp)
  target_compile_options(sluice_verilated PRIVATE -w -O0)
  target_include_directories(sluice_verilated SYSTEM PUBLIC ${runtime} ${runtime}/vltstd)
  target_link_libraries(sluice_verilated PUBLIC Threads::Threads)
else()
  message(STATUS "FPGA simulator: not built (needs Verilator 5)")
endif()

include(Plugins.cmake)
