# Plain MPI programs: nothing here links to Sluice.
find_package(CLI11 REQUIRED)

add_library(osu_harness STATIC
            harness/benchmark.cpp harness/field.cpp harness/file_steps.cpp harness/gpu_buffer.cpp
            harness/options.cpp harness/round.cpp harness/table.cpp)
target_link_libraries(osu_harness PUBLIC mpi::${SLUICE_MPI} PRIVATE CLI11::CLI11 fmt::fmt
                      ${CMAKE_DL_LIBS})
set_target_properties(osu_harness PROPERTIES UNITY_BUILD ON)
# The parser runs once, and optimising it takes longer than compiling all the rest.
set_source_files_properties(harness/options.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(name latency bw overlap collectives file_read file_write)
  add_executable(osu_${name} ${name}.cpp)
  target_link_libraries(osu_${name} PRIVATE osu_harness fmt::fmt)
endforeach()

function(osu_links program)
  foreach(name IN LISTS ARGN)
    add_custom_command(TARGET ${program} POST_BUILD
                       COMMAND ${CMAKE_COMMAND} -E create_symlink ${program}
                               $<TARGET_FILE_DIR:${program}>/osu_${name})
    set_property(TARGET ${program} APPEND PROPERTY SLUICE_LINKS
                 ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/osu_${name})
  endforeach()
endfunction()

osu_links(osu_bw bibw mbw_mr)
osu_links(osu_overlap idle)
osu_links(osu_collectives bcast gather gatherv scatter scatterv allgather allgatherv alltoall
          alltoallv alltoallw reduce allreduce reduce_scatter reduce_scatter_block)

add_executable(osu_overheads overheads.cpp)
target_link_libraries(osu_overheads PRIVATE mpi::${SLUICE_MPI} fmt::fmt ${CMAKE_DL_LIBS})

add_executable(osu_file_growth file_growth.cpp)
target_link_libraries(osu_file_growth PRIVATE mpi::${SLUICE_MPI} fmt::fmt)

# Tells the scripts which MPI these programs run on.
file(WRITE ${PROJECT_BINARY_DIR}/mpi.txt "${SLUICE_MPI}\n${SLUICE_${SLUICE_MPI}_MPIEXEC}\n")
