find_package(Threads REQUIRED)

add_library(sluice_io STATIC
  assembler.cpp block_feeder.cpp board.cpp compaction.cpp format.cpp frame_maker.cpp group.cpp
  index.cpp index_blocks.cpp
  outbox.cpp posix_storage.cpp reader.cpp shared_counter.cpp shared_file.cpp shared_file_access.cpp
  small_writes.cpp frame_cache.cpp read_ahead.cpp write_clock.cpp write_planner.cpp write_queue.cpp
  writer.cpp)
target_link_libraries(sluice_io PUBLIC sluice_engine
  PRIVATE fmt::fmt Threads::Threads rt)
set_target_properties(sluice_io PROPERTIES UNITY_BUILD ON)

# For scripts/figures; not installed.
add_executable(write-forecasts forecast_figures.cpp)
target_link_libraries(write-forecasts PRIVATE sluice_io)
target_compile_options(write-forecasts PRIVATE -O1)
