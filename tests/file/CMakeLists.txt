foreach(mpi IN LISTS SLUICE_MPIS)
  add_executable(file_calls_${mpi} file_calls.c)
  target_link_libraries(file_calls_${mpi} PRIVATE mpi::${mpi} m)
endforeach()

# file_test(name mpi ranks bound [NAME=VALUE...])
function(file_test name mpi ranks bound)
  if(NOT mpi IN_LIST SLUICE_MPIS)
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.${mpi})
  file(MAKE_DIRECTORY ${folder})
  sluice_mpi_test(NAME file.${name} MPI ${mpi} RANKS ${ranks} SETTINGS SLUICE_FILES=*.out ${ARGN}
                  COMMAND $<TARGET_FILE:file_calls_${mpi}> ${folder} ${bound})
endfunction()

file_test(lossy openmpi 3 0.01 SLUICE_FILE_MODE=abs:0.01)
file_test(lossless-romio openmpi 2 0 OMPI_MCA_io=^ompio)
file_test(lossy mpich 2 0.01 SLUICE_FILE_MODE=abs:0.01)
