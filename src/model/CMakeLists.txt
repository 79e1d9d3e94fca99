footfall_layer(model
  SOURCES accesses.cpp block_expander.cpp call_stack.cpp catalog.cpp execution.cpp
          function_name.cpp import.cpp losses.cpp
  USES base
  LIBRARIES Boost::headers)
