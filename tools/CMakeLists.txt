find_package(CLI11 REQUIRED)
include(GNUInstallDirs)

add_executable(sluice_command
  array.cpp bench.cpp bench_cuda.cpp comparison.cpp compress.cpp description.cpp inspect.cpp
  hdf5_filter.cpp launcher.cpp mapped_file.cpp npy.cpp output_file.cpp predict.cpp progress.cpp
  run.cpp verify.cpp)
set_target_properties(sluice_command PROPERTIES OUTPUT_NAME sluice UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(sluice_command PRIVATE
  sluice_command_line sluice_algorithms sluice_hdf5_chunk sluice_io sluice_engine sluice_config)

file(RELATIVE_PATH installed_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(build_facts.h.in build_facts.h)
target_include_directories(sluice_command PRIVATE ${PROJECT_BINARY_DIR})

# These parse a few words, and would take longer to optimise than the rest takes to build.
add_library(sluice_command_line OBJECT info.cpp invocation.cpp machine_info.cpp main.cpp
  model.cpp python.cpp result.cpp)
set_target_properties(sluice_command_line PROPERTIES UNITY_BUILD ON)
target_compile_options(sluice_command_line PRIVATE -O0)
target_include_directories(sluice_command_line PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(sluice_command_line PUBLIC
  CLI11::CLI11 nlohmann_json::nlohmann_json sluice_transports)

install(TARGETS sluice_command)
