footfall_layer(pipeline
  SOURCES annotation.cpp branch_views.cpp code_ranges.cpp msr_trace.cpp trace_holder.cpp
          trace_inputs.cpp trace_run.cpp
          convert.cpp diff.cpp doctor.cpp drmemtrace_inputs.cpp execution_tee.cpp feeds.cpp file_report.cpp
          input_format.cpp listing.cpp live_run.cpp memory_pipeline.cpp native_run.cpp options.cpp
          outlets.cpp profile_inputs.cpp profiler_files.cpp relay.cpp source_excerpts.cpp
          exit_statuses.cpp simple_pt_files.cpp source_files.cpp unused_options.cpp
          shared_work.cpp sources.cpp stat_run.cpp text_formats.cpp timeline_run.cpp work_plan.cpp
  USES analysis_causes analysis_memory analysis_profile analysis_regions analysis_selection
       analysis_tally analysis_timeline analysis_trace capture_perf capture_pt capture_timeline capture_valgrind formats_ctf
       formats_champsim formats_din formats_dramsim formats_drmemtrace formats_ffr formats_lackey
       formats_memsys formats_perf formats_pinatrace formats_ramulator formats_text formats_tracedat
       formats_xctrace metadata render
  LIBRARIES Boost::headers fmt::fmt)
