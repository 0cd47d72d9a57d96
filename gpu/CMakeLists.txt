# The host's half of the plugin needs no CUDA; the tests put it on an emulated GPU.
add_library(sluice_gpu_host OBJECT EXCLUDE_FROM_ALL context.cpp nearest.cpp pipeline.cpp plugin.cpp
  batch_model.cpp huffman/launch_decoder.cpp huffman/launch_encoder.cpp zfp/runs.cpp
  multilevel/decoder.cpp multilevel/encoder.cpp multilevel/launch.cpp
  ../engine/multilevel/head.cpp ../engine/multilevel/model.cpp)
set_target_properties(sluice_gpu_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(sluice_gpu_host PUBLIC PkgConfig::hwloc)

option(SLUICE_CUDA "Build the CUDA plugin if nvcc is found" ON)
if(SLUICE_CUDA AND NOT SLUICE_SANITIZE AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.25)
  find_package(CUDAToolkit 12.0 QUIET GLOBAL)
endif()
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "CUDA plugin: not built (needs CUDA 12 and CMake 3.25, and no sanitizer)")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # The kernels use nothing newer than 8.0, so one pass of the slow front end serves both.
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  set(usual_gpus "--generate-code=arch=compute_80,code=[sm_80,sm_90,compute_80]")
endif()
enable_language(CUDA)
# CMake knows this flag only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
message(STATUS "CUDA plugin: CUDA ${CUDAToolkit_VERSION}")

add_library(sluice_cuda MODULE cuda.cu huffman/encoder.cu multilevel/kernels.cu zfp/kernels.cu)
set_target_properties(sluice_cuda PROPERTIES OUTPUT_NAME sluice-cuda CUDA_STANDARD 20
  CUDA_RUNTIME_LIBRARY Static)
# Fused multiply-add would change the planner's choices.
target_compile_options(sluice_cuda PRIVATE --expt-relaxed-constexpr -fmad=false ${usual_gpus}
  $<$<BOOL:${SLUICE_WERROR}>:-Werror=all-warnings>)
target_link_libraries(sluice_cuda PRIVATE sluice_gpu_host ${CMAKE_DL_LIBS})
target_link_options(sluice_cuda PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

include(GNUInstallDirs)
install(TARGETS sluice_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
