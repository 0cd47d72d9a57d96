# Finds each MPI family that is installed. For every NAME in SLUICE_MPIS (openmpi, mpich):
#   mpi::NAME             links a program to it
#   mpi::NAME_headers     only compiles against it
#   SLUICE_NAME_MPIEXEC   its launcher
# SLUICE_MPI is the first of them, which the benchmarks and examples use.
#
# FindMPI knows one MPI at a time, so this asks the compiler wrappers.
set(SLUICE_MPICC "mpicc;mpicc.openmpi;mpicc.mpich" CACHE STRING "MPI compiler wrappers to try")

function(sluice_add_mpi wrapper)
  find_program(path ${wrapper} NO_CACHE)
  if(NOT path)
    return()
  endif()
  execute_process(COMMAND ${path} -show OUTPUT_VARIABLE shown ERROR_QUIET)
  separate_arguments(flags UNIX_COMMAND "${shown}")
  set(includes ${flags})
  list(FILTER includes INCLUDE REGEX "^-I")
  list(TRANSFORM includes REPLACE "^-I" "")
  find_file(header mpi.h HINTS ${includes} NO_CACHE)
  if(NOT header)
    return()
  endif()
  file(STRINGS ${header} marks REGEX "^#define (OPEN_MPI|MPICH_NUMVERSION) ")
  if(marks MATCHES "OPEN_MPI")
    set(name openmpi)
  elseif(marks MATCHES "MPICH")
    set(name mpich)
  endif()
  if(NOT name OR name IN_LIST SLUICE_MPIS)
    return()
  endif()

  add_library(mpi::${name}_headers INTERFACE IMPORTED)
  target_include_directories(mpi::${name}_headers INTERFACE ${includes})
  target_compile_definitions(mpi::${name}_headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  list(FILTER flags INCLUDE REGEX "^-(L|l|Wl,(-rpath|/))")
  add_library(mpi::${name} INTERFACE IMPORTED)
  target_link_libraries(mpi::${name} INTERFACE mpi::${name}_headers ${flags})

  string(REGEX REPLACE "mpicc([^/]*)$" "mpiexec\\1" launcher ${path})
  set(SLUICE_${name}_MPIEXEC ${launcher} PARENT_SCOPE)
  set(SLUICE_MPIS ${SLUICE_MPIS} ${name} PARENT_SCOPE)
  message(STATUS "Found MPI: ${name} (${path})")
endfunction()

foreach(wrapper IN LISTS SLUICE_MPICC)
  sluice_add_mpi(${wrapper})
endforeach()
if(NOT SLUICE_MPIS)
  message(FATAL_ERROR "Found neither Open MPI nor MPICH. Name its mpicc with -DSLUICE_MPICC=PATH.")
endif()
list(GET SLUICE_MPIS 0 SLUICE_MPI)
