# Joins what Verilator wrote in FOLDER into two sources, whose names a build can know beforehand:
# the code that runs in every cycle, and the code that runs once.
file(READ ${FOLDER}/V${TOP}_classes.mk classes)
string(REGEX MATCHALL "\tV${TOP}[A-Za-z0-9_]*" names "${classes}")
file(WRITE ${FOLDER}/model.cpp "")
file(WRITE ${FOLDER}/slow.cpp "")
foreach(name IN LISTS names)
  string(STRIP ${name} name)
  if(name MATCHES "__(Slow|Syms)$")
    file(APPEND ${FOLDER}/slow.cpp "#include \"${name}.cpp\"\n")
  else()
    file(APPEND ${FOLDER}/model.cpp "#include \"${name}.cpp\"\n")
  endif()
endforeach()
