footfall_layer(pipeline
  SOURCES execution_tee.cpp file_report.cpp live_run.cpp memory_pipeline.cpp options.cpp
  USES analysis_memory analysis_selection capture_valgrind formats_ffr formats_text metadata render)
