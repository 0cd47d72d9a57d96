add_library(sluice_config STATIC
  choices.cpp mode.cpp numbers.cpp rules.cpp settings.cpp settings_file.cpp table.cpp text.cpp)
target_link_libraries(sluice_config PUBLIC fmt::fmt)
set_target_properties(sluice_config PROPERTIES UNITY_BUILD ON)
