cmake_minimum_required(VERSION 3.22)
project(Sluice VERSION 0.1.0 LANGUAGES C CXX)

option(SLUICE_TESTS "Build the tests (needs GoogleTest)" OFF)
option(SLUICE_WERROR "Treat compiler warnings as errors" OFF)
set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Mpis.cmake)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)

# Each folder uses only those before it.
add_subdirectory(config)
add_subdirectory(engine)
add_subdirectory(gpu)
add_subdirectory(transports)
add_subdirectory(io)
add_subdirectory(pmpi)
add_subdirectory(tools)
add_subdirectory(osu-bench)
add_subdirectory(examples)

if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
