# The environment in which a launcher starts any number of ranks, for any user.
set(SLUICE_LAUNCHER_SETTINGS
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    # These save a quarter of a second on each job, and two on each that fails.
    OMPI_MCA_pml=ob1 OMPI_MCA_odls_base_sigkill_timeout=0
    # The transports listen only on loopback.
    FI_PROVIDER=tcp FI_TCP_IFACE=lo UCX_NET_DEVICES=lo)

# sluice_mpi_test(NAME name MPI openmpi|mpich RANKS n [SETTINGS NAME=VALUE...] COMMAND program...)
# Adds a test that runs a plain MPI program with Sluice preloaded.
function(sluice_mpi_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;MPI;RANKS" "SETTINGS;COMMAND")
  set(preload $<TARGET_FILE:sluice_loader>)
  if(SLUICE_SANITIZE MATCHES "address")
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(preload ${asan}:${preload})
    list(APPEND test_SETTINGS ASAN_OPTIONS=detect_leaks=0)  # the MPI libraries leak
  endif()
  add_test(NAME ${test_NAME}.${test_MPI}
           COMMAND ${SLUICE_${test_MPI}_MPIEXEC} -n ${test_RANKS}
                   env LD_PRELOAD=${preload} ${test_SETTINGS} ${test_COMMAND})
  set_tests_properties(${test_NAME}.${test_MPI} PROPERTIES
                       TIMEOUT 300 PROCESSORS 2 ENVIRONMENT "${SLUICE_LAUNCHER_SETTINGS}")
endfunction()
