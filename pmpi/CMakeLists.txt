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
target_link_libraries(sluice_report_forms PRIVATE sluice_config fmt::fmt
                      nlohmann_json::nlohmann_json)

# Each group is compiled as one source. That is quicker, and lets a small call's path be inlined.
set(job
    module.cpp job.cpp free_calls.cpp startup/agreement.cpp startup/roll_call.cpp
    startup/setup_calls.cpp startup/transport_choice.cpp datatype/grid.cpp datatype/layout.cpp
    datatype/layout_of.cpp policy/measures.cpp policy/policy.cpp staging/mirror.cpp
    staging/need.cpp ${transport_mpi_sources})
set(messages
    datatype/byte_types.cpp datatype/user_buffer.cpp report/counting.cpp
    p2p/announcements.cpp p2p/batches.cpp p2p/begin.cpp p2p/host_copy.cpp p2p/light.cpp
    p2p/operation.cpp p2p/order.cpp p2p/progress.cpp p2p/progress_thread.cpp p2p/receive.cpp
    p2p/request_set.cpp p2p/requests.cpp p2p/send.cpp p2p/stash.cpp p2p/exchange_calls.cpp
    p2p/probe_calls.cpp p2p/receive_calls.cpp p2p/request_calls.cpp p2p/send_calls.cpp)
set(collectives
    communicator.cpp coll/choice.cpp coll/courier.cpp coll/direct.cpp coll/dispatch.cpp
    coll/local_copy.cpp coll/relay.cpp coll/shapes.cpp coll/sums.cpp coll/team.cpp
    coll/counted_calls.cpp coll/reduce_calls.cpp coll/rooted_calls.cpp coll/symmetric_calls.cpp)
set(files
    file/access_calls.cpp file/comm_group.cpp file/compressed_file.cpp file/control_calls.cpp
    file/errors.cpp file/handle.cpp file/open_calls.cpp file/probe.cpp file/shared_pointer.cpp
    file/view.cpp)
foreach(group job messages collectives files)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()

# A module is not linked to its MPI: it binds to whichever library the program has loaded.
foreach(mpi IN LISTS SLUICE_MPIS)
  add_library(sluice_${mpi} MODULE native.S ${job} ${messages} ${collectives} ${files})
  set_target_properties(sluice_${mpi} PROPERTIES OUTPUT_NAME sluice-${mpi} UNITY_BUILD ON
                        UNITY_BUILD_MODE GROUP)
  target_link_libraries(sluice_${mpi} PRIVATE
      mpi::${mpi}_headers sluice_config sluice_engine sluice_transports sluice_io
      sluice_algorithms sluice_report_forms fmt::fmt PkgConfig::hwloc)
  target_link_options(sluice_${mpi} PRIVATE
      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module.map)
  add_dependencies(sluice_loader sluice_${mpi})
endforeach()
