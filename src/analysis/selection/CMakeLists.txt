footfall_layer(analysis_selection
  SOURCES access_selector.cpp execution_selector.cpp flow_selector.cpp function_matcher.cpp function_scope.cpp
          instruction_limiter.cpp total_limit.cpp
  USES model)
