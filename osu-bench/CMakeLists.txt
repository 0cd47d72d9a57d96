# Plain MPI programs: nothing here links to Sluice.
find_package(CLI11 REQUIRED)

add_library(osu_harness STATIC
            harness/benchmark.cpp harness/field.cpp harness/options.cpp harness/round.cpp
            harness/table.cpp)
target_link_libraries(osu_harness PUBLIC mpi::${SLUICE_MPI} PRIVATE CLI11::CLI11 fmt::fmt)
# The parser runs once, and optimising it takes longer than compiling all the rest.
set_source_files_properties(harness/options.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(name latency bw gather scatterv file_write)
  add_executable(osu_${name} ${name}.cpp)
  target_link_libraries(osu_${name} PRIVATE osu_harness)
endforeach()

add_executable(osu_overheads overheads.cpp)
target_link_libraries(osu_overheads PRIVATE mpi::${SLUICE_MPI} fmt::fmt)

# Tells the scripts which MPI these programs run on.
file(WRITE ${PROJECT_BINARY_DIR}/mpi.txt "${SLUICE_MPI}\n${SLUICE_${SLUICE_MPI}_MPIEXEC}\n")
