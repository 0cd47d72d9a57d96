set(file_sources
  file/access_calls.cpp file/comm_group.cpp file/compressed_file.cpp file/control_calls.cpp
  file/errors.cpp file/handle.cpp file/open_calls.cpp file/probe.cpp file/shared_pointer.cpp
  file/view.cpp)
