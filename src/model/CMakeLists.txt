footfall_layer(model
  SOURCES block_expander.cpp call_stack.cpp catalog.cpp execution.cpp function_name.cpp
          losses.cpp
  USES base
  LIBRARIES Boost::headers)
