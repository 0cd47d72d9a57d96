find_package(CLI11 REQUIRED)
include(GNUInstallDirs)

add_executable(sluice_command
  array.cpp bench.cpp bench_cuda.cpp comparison.cpp compress.cpp description.cpp info.cpp
  inspect.cpp launcher.cpp main.cpp model.cpp npy.cpp output_file.cpp progress.cpp result.cpp
  run.cpp verify.cpp)
set_target_properties(sluice_command PROPERTIES OUTPUT_NAME sluice)
target_link_libraries(sluice_command PRIVATE
  sluice_algorithms sluice_io sluice_engine sluice_config CLI11::CLI11 nlohmann_json::nlohmann_json)

file(RELATIVE_PATH installed_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(build_facts.h.in build_facts.h)
target_include_directories(sluice_command PRIVATE ${PROJECT_BINARY_DIR})

# These parse a few words, and would take longer to optimise than the rest takes to build.
set_source_files_properties(main.cpp info.cpp model.cpp result.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS sluice_command)
