add_library(sluice_config STATIC
  choices.cc mode.cc numbers.cc rules.cc settings.cc settings_file.cc table.cc text.cc)
target_link_libraries(sluice_config PUBLIC fmt::fmt)
