find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(suite dependencies manual)
  add_test(NAME repository.${suite} COMMAND Python3::Interpreter -B -m unittest -v test_${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
