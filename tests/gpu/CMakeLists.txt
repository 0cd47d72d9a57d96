# One test program, which takes the plugin that lies beside it: here an emulated GPU, and the real
# one once scripts/test-gpu has copied the program next to that.
set(emulated ${PROJECT_BINARY_DIR}/tests/emulated-gpu)

add_executable(gpu_test gpu_test.cpp huffman_decode_test.cpp huffman_encode_test.cpp
  batch_model_test.cpp multilevel_test.cpp
  ${PROJECT_SOURCE_DIR}/gpu/batch_model.cpp
  ${PROJECT_SOURCE_DIR}/engine/c_interface.cpp)
set_target_properties(gpu_test PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY ${emulated})
target_compile_definitions(gpu_test PRIVATE SLUICE_ENGINE_VERSION="${PROJECT_VERSION}")
configure_file(../engine/huffman-v1.bin ${emulated}/huffman-v1.bin COPYONLY)
target_compile_options(gpu_test PRIVATE -O1)
target_link_libraries(gpu_test PRIVATE sluice_io GTest::gtest_main ${CMAKE_DL_LIBS})
if(SLUICE_HAS_ZFP)
  target_sources(gpu_test PRIVATE zfp_test.cpp)
  target_include_directories(gpu_test SYSTEM PRIVATE ${ZFP_INCLUDE_DIR})
  target_link_libraries(gpu_test PRIVATE ${ZFP_LIBRARY})
endif()

# Sanitizers cannot follow the emulation from stack to stack.
if(NOT SLUICE_SANITIZE)
  add_library(emulated_gpu MODULE emulated_driver.cpp emulated_gpu.cpp warps.cpp)
  set_target_properties(emulated_gpu PROPERTIES
    OUTPUT_NAME sluice-cuda LIBRARY_OUTPUT_DIRECTORY ${emulated})
  target_compile_options(emulated_gpu PRIVATE -O1 -fno-strict-aliasing -U_FORTIFY_SOURCE)
  target_link_options(emulated_gpu PRIVATE LINKER:-soname,libcuda.so.1)
  target_link_libraries(emulated_gpu PRIVATE sluice_gpu_host)
  add_dependencies(gpu_test emulated_gpu)
  gtest_discover_tests(gpu_test TEST_PREFIX Emulated)

  # A module takes the plugin that lies beside it, so the test preloads copies.
  add_executable(gpu_mpi_test mpi_test.cpp ../pmpi/support/job.cpp)
  set_target_properties(gpu_mpi_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${emulated})
  target_compile_options(gpu_mpi_test PRIVATE -Og)
  target_link_libraries(gpu_mpi_test PRIVATE
      sluice_engine mpi_test_support mpi::${SLUICE_MPI} GTest::gtest ${CMAKE_DL_LIBS})
  add_test(NAME gpu.copy-preload COMMAND ${CMAKE_COMMAND} -E copy
           $<TARGET_FILE:sluice_loader> $<TARGET_FILE:sluice_${SLUICE_MPI}> ${emulated})
  set_tests_properties(gpu.copy-preload PROPERTIES FIXTURES_SETUP emulated_preload)
  function(gpu_mpi_test name arguments)
    sluice_mpi_test(NAME gpu.${name} MPI ${SLUICE_MPI} RANKS 2
        SETTINGS LD_PRELOAD=${emulated}/libsluice.so SLUICE_FILES=coded-*.dat ${ARGN}
        COMMAND $<TARGET_FILE:gpu_mpi_test> ${arguments})
    set_tests_properties(gpu.${name}.${SLUICE_MPI} PROPERTIES FIXTURES_REQUIRED emulated_preload)
  endfunction()
  gpu_mpi_test(pointers --gtest_filter=Coded.*:Staged.* SLUICE_POLICY=always SLUICE_MODE=abs:1e-3
               SLUICE_MODE_BCAST=abs:1e-3 SLUICE_FILE_MODE=abs:1e-3
               SLUICE_ALGORITHM=tree SLUICE_REPORT=${emulated}/pointers.json)
  gpu_mpi_test(offload --gtest_filter=Offloaded.* SLUICE_POLICY=always SLUICE_MODE=abs:1e-3
    SLUICE_DEVICE=cuda
               SLUICE_CODEC=pack SLUICE_REPORT=${emulated}/offload.json)
  gpu_mpi_test(auto --gtest_filter=Chosen.* SLUICE_MODE=abs:1e-3
    SLUICE_REPORT=${emulated}/auto.json)
  gpu_mpi_test(plain "--gtest_filter=Staged.*;--plain=1" SLUICE_MODE=off)
endif()

add_executable(nearest_test nearest_test.cpp ${PROJECT_SOURCE_DIR}/gpu/nearest.cpp)
target_compile_options(nearest_test PRIVATE -O0)
target_link_libraries(nearest_test PRIVATE PkgConfig::hwloc GTest::gtest_main)
gtest_discover_tests(nearest_test)

if(TARGET sluice_cuda)
  add_executable(cuda_program_test cuda_program_test.cpp)
  target_compile_options(cuda_program_test PRIVATE -O1)
  target_link_libraries(cuda_program_test PRIVATE sluice_c CUDA::cudart_static GTest::gtest_main)
  add_dependencies(cuda_program_test sluice_cuda)
  gtest_discover_tests(cuda_program_test)

  add_test(NAME gpu.machine-code
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/machine_code.py $<TARGET_FILE:sluice_cuda>)
endif()
