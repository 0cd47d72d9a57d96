add_library(sluice_algorithms STATIC coll/algorithms.cpp)
if(SLUICE_WHEEL)
  return()
endif()

enable_language(ASM)
find_package(Threads REQUIRED)

add_library(sluice_loader SHARED loader/loader.c loader/entries.S)
set_target_properties(sluice_loader PROPERTIES OUTPUT_NAME sluice)
target_link_libraries(sluice_loader PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)

# It runs once in a job, and its JSON library takes long to optimise.
add_library(sluice_report_forms STATIC report/forms.cpp)
target_compile_options(sluice_report_forms PRIVATE -O0)
target_link_libraries(sluice_report_forms PRIVATE sluice_config fmt::fmt nlohmann_json::nlohmann_json)

include(file/sources.cmake)
set(module_sources
    module.cpp native.S job.cpp free_calls.cpp
    startup/agreement.cpp startup/roll_call.cpp startup/setup_calls.cpp
    startup/transport_choice.cpp
    datatype/grid.cpp datatype/layout.cpp datatype/layout_of.cpp datatype/user_buffer.cpp
    communicator.cpp datatype/byte_types.cpp policy/measures.cpp policy/policy.cpp
    p2p/batches.cpp p2p/begin.cpp p2p/light.cpp p2p/operation.cpp p2p/progress.cpp
    p2p/receive.cpp p2p/request_set.cpp p2p/requests.cpp p2p/send.cpp p2p/stash.cpp
    p2p/exchange_calls.cpp p2p/probe_calls.cpp p2p/receive_calls.cpp p2p/request_calls.cpp
    p2p/send_calls.cpp p2p/announcements.cpp p2p/order.cpp p2p/progress_thread.cpp
    coll/choice.cpp coll/courier.cpp coll/direct.cpp coll/dispatch.cpp coll/relay.cpp
    coll/local_copy.cpp coll/shapes.cpp coll/sums.cpp coll/team.cpp
    coll/counted_calls.cpp coll/reduce_calls.cpp coll/rooted_calls.cpp coll/symmetric_calls.cpp
    p2p/host_copy.cpp staging/mirror.cpp staging/need.cpp
    report/counting.cpp
    ${file_sources} ${transport_mpi_sources})

# A module is not linked to its MPI: it binds to whichever library the program has loaded.
foreach(mpi IN LISTS SLUICE_MPIS)
  add_library(sluice_${mpi} MODULE ${module_sources})
  set_target_properties(sluice_${mpi} PROPERTIES OUTPUT_NAME sluice-${mpi} UNITY_BUILD ON)
  target_link_libraries(sluice_${mpi} PRIVATE
      mpi::${mpi}_headers sluice_config sluice_engine sluice_transports sluice_io
      sluice_algorithms sluice_report_forms fmt::fmt PkgConfig::hwloc)
  target_link_options(sluice_${mpi} PRIVATE
      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module.map)
  add_dependencies(sluice_loader sluice_${mpi})
endforeach()
