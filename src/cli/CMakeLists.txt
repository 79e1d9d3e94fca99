add_executable(footfall
  branch_recording.cpp branches.cpp common_options.cpp convert.cpp diff.cpp doctor.cpp file_command.cpp main.cpp meta.cpp outputs.cpp
  plot.cpp program_command.cpp record.cpp report.cpp reuse.cpp run.cpp stat.cpp timeseries.cpp
  trace.cpp viewer.cpp)
footfall_expose_headers(footfall PRIVATE)
target_link_libraries(footfall PRIVATE ff_pipeline ff_render CLI11::CLI11 fmt::fmt)
