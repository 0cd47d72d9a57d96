find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(mpi_test_support STATIC support/fields.cpp support/report.cpp)
target_link_libraries(mpi_test_support PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(support/report.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(mpi IN LISTS SLUICE_MPIS)
  add_executable(mpi_tests_${mpi} support/job.cpp traffic/traffic_test.cpp datatypes_test.cpp
                 collectives_test.cpp messages_test.cpp rooted_test.cpp scale_test.cpp
                 progress_test.cpp)
  target_link_libraries(mpi_tests_${mpi} PRIVATE mpi_test_support test_mpi::${mpi} GTest::gtest)
  target_compile_options(mpi_tests_${mpi} PRIVATE -Og)  # quick to compile
  set_target_properties(mpi_tests_${mpi} PROPERTIES UNITY_BUILD ON)
endforeach()

# pmpi_test(name mpi ranks mode min_bytes filter [NAME=VALUE...] [--option=N...]
#           [THROUGH script])
function(pmpi_test name mpi ranks mode min_bytes filter)
  if(NOT mpi IN_LIST SLUICE_MPIS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 6 run "" THROUGH "")
  set(settings ${run_UNPARSED_ARGUMENTS})
  set(options ${run_UNPARSED_ARGUMENTS})
  list(FILTER settings EXCLUDE REGEX "^--")
  list(FILTER options INCLUDE REGEX "^--")
  sluice_mpi_test(NAME pmpi.${name} MPI ${mpi} RANKS ${ranks}
      SETTINGS SLUICE_POLICY=always SLUICE_MODE=${mode} SLUICE_MIN_BYTES=${min_bytes} ${settings}
               SLUICE_REPORT=${CMAKE_CURRENT_BINARY_DIR}/${name}.${mpi}.json
      COMMAND ${run_THROUGH} $<TARGET_FILE:mpi_tests_${mpi}> --gtest_filter=${filter} ${options})
endfunction()

set(calls Traffic.*:Datatypes.*:Messages.*:GatherAndScatter.*)
pmpi_test(lossless       openmpi 3  lossless 16k ${calls}:Spawn.*   --seed=1)
pmpi_test(lossy-all      openmpi 2  abs:1e-3 0   ${calls}           --seed=2)
pmpi_test(lossless-all   mpich   2  lossless 0   ${calls}           --seed=3)
pmpi_test(lossy          mpich   2  abs:1e-3 16k ${calls}           --seed=12)
pmpi_test(threads        openmpi 3  lossless 0   Traffic.*:*Threads* --seed=5 --threads=3
          --rounds=30 --repeats=1)
pmpi_test(threads        mpich   2  abs:1e-3 0   Traffic.*:*Threads* --seed=22 --threads=3
          --rounds=20 --repeats=1)
pmpi_test(tcp            openmpi 3  abs:1e-3 16k ${calls}           --seed=7 --types=12
          OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo)
pmpi_test(many-ranks     openmpi 10 abs:1e-3 16k GatherAndScatter.* --seed=8 --repeats=1)
pmpi_test(scale          openmpi 3  lossless 16k Scale.*)
pmpi_test(scale          mpich   2  abs:1e-3 16k Scale.*)


pmpi_test(no-leaks mpich 2 lossless 0 Datatypes.* --seed=4)
if(TEST pmpi.no-leaks.mpich)
  set_tests_properties(pmpi.no-leaks.mpich PROPERTIES FAIL_REGULAR_EXPRESSION "leaked handle")
endif()

set(collectives Collectives.*:Sums.*)
set(lossy_bcast SLUICE_MODE_BCAST=abs:1e-3)
pmpi_test(collectives-lossless openmpi 3  lossless 16k ${collectives})
pmpi_test(collectives          mpich   2  abs:1e-3 0   ${collectives} --largest-kib=14000)
pmpi_test(collectives-chain    openmpi 3  abs:1e-3 16k ${collectives} SLUICE_ALGORITHM=chain
          "SLUICE_RULES=comm=relative mode=rel:1e-4" --seed=2)
pmpi_test(collectives-ring     openmpi 5  abs:1e-3 16k ${collectives} SLUICE_ALGORITHM=ring
  --seed=3)
pmpi_test(collectives-tree     openmpi 8  abs:1e-3 0   ${collectives}:GatherAndScatter.*
          SLUICE_ALGORITHM=tree ${lossy_bcast} --seed=4 --repeats=1 --largest-kib=600)
pmpi_test(collectives-many     openmpi 32 abs:1e-3 16k Collectives.*:Sums.Keep*:Sums.Carry*)
pmpi_test(multilevel openmpi 3 abs:1e-3 16k ${calls}:${collectives} SLUICE_CODEC=multilevel
          SLUICE_ALGORITHM=tree ${lossy_bcast} --seed=9 --rounds=20 --types=8 --repeats=1
          --largest-kib=600)

# With the progress thread, on all ranks and on some.
if(TARGET sluice_ucx)
  pmpi_test(progress mpich 2 abs:1e-3 16k Progress.*:Messages.* SLUICE_TRANSPORT=ucx
            SLUICE_PROGRESS=on)
endif()
if(TARGET sluice_ofi)
  pmpi_test(progress openmpi 2 abs:1e-3 16k Progress.* SLUICE_TRANSPORT=ofi SLUICE_PROGRESS=on)
  pmpi_test(progress-mixed openmpi 3 lossless 16k Traffic.* SLUICE_TRANSPORT=ofi --seed=41
            --repeats=1 --rounds=40 THROUGH ${CMAKE_CURRENT_SOURCE_DIR}/thread-on-odd-ranks)
endif()

# The same on the other transports.
foreach(plugin IN LISTS SLUICE_FABRICS)
  set(over SLUICE_TRANSPORT=${plugin})
  pmpi_test(${plugin} openmpi 3 lossless 16k ${calls}:${collectives}:Scale.*Flood* ${over}
            --seed=31 --rounds=30 --types=12 --repeats=1 --largest-kib=2000)
  pmpi_test(${plugin} mpich 2 abs:1e-3 0 ${calls}:Scale.ALongSend* ${over}
            --seed=32 --rounds=30 --types=12 --repeats=1)
  pmpi_test(${plugin}-threads openmpi 2 lossless 0 Traffic.*:*Threads* ${over}
            --seed=33 --threads=3 --rounds=15 --repeats=1)
endforeach()
if(SLUICE_OFI_SHM)
  pmpi_test(ofi-shm openmpi 4 abs:1e-3 16k Traffic.*:${collectives} SLUICE_TRANSPORT=ofi
            FI_PROVIDER=shm SLUICE_ALGORITHM=ring --seed=34 --repeats=1 --largest-kib=600)
endif()

# Several ranks on each of several hosts, by the policy's own choice and with leaders.
foreach(policy always auto)
  if(SLUICE_MPI STREQUAL openmpi AND NOT SLUICE_SANITIZE)
    add_test(NAME pmpi.hosts-${policy}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-hosts $<TARGET_FILE:sluice_loader> ${policy}
                     $<TARGET_FILE:mpi_tests_openmpi>)
    set_tests_properties(pmpi.hosts-${policy} PROPERTIES TIMEOUT 300 PROCESSORS 2
      SKIP_RETURN_CODE 77)
  endif()
endforeach()

add_executable(algorithms_test algorithms_test.cpp)
target_link_libraries(algorithms_test PRIVATE sluice_algorithms sluice_config GTest::gtest_main)
add_test(NAME pmpi.algorithms COMMAND algorithms_test)

# These preload the library into programs that are not built with the sanitizer's runtime.
if(SLUICE_SANITIZE)
  message(STATUS "Skipping the tests pmpi.user.*, which cannot run under a sanitizer")
  return()
endif()
foreach(mpi IN LISTS SLUICE_MPIS)
  add_executable(sample_${mpi} user/sample.c)
  target_link_libraries(sample_${mpi} PRIVATE test_mpi::${mpi} m)
  add_executable(arrays_${mpi} user/arrays.c)
  target_link_libraries(arrays_${mpi} PRIVATE test_mpi::${mpi} m)
  add_library(profiler_${mpi} MODULE user/profiler.c)
  target_link_libraries(profiler_${mpi} PRIVATE mpi::${mpi})
  set_target_properties(profiler_${mpi} PROPERTIES C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

  add_test(NAME pmpi.user.${mpi} COMMAND Python3::Interpreter -B -m unittest -v test_as_user
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/user)
  set(environment ${SLUICE_LAUNCHER_SETTINGS} FAMILY=${mpi} MPIEXEC=${SLUICE_${mpi}_MPIEXEC}
      LIBRARY=$<TARGET_FILE:sluice_loader> SAMPLE=$<TARGET_FILE:sample_${mpi}>
      ARRAYS=$<TARGET_FILE:arrays_${mpi}> PROFILER=$<TARGET_FILE:profiler_${mpi}>
      HAS_ZFP=$<BOOL:${SLUICE_HAS_ZFP}>)
  set_tests_properties(pmpi.user.${mpi} PROPERTIES
                       TIMEOUT 300 PROCESSORS 2 ENVIRONMENT "${environment}")
endforeach()
