add_executable(footfall
  common_options.cpp main.cpp outputs.cpp program_command.cpp record.cpp report.cpp run.cpp)
footfall_expose_headers(footfall PRIVATE)
target_link_libraries(footfall PRIVATE ff_pipeline ff_render CLI11::CLI11 fmt::fmt)
