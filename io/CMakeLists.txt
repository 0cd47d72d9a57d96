find_package(Threads REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

add_library(sluice_io STATIC
  assembler.cc format.cc frame_maker.cc index.cc index_blocks.cc posix_storage.cc reader.cc
  write_queue.cc writer.cc)
target_link_libraries(sluice_io PUBLIC sluice_engine PRIVATE fmt::fmt PkgConfig::isal Threads::Threads)
