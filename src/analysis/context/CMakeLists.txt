footfall_layer(analysis_context
  SOURCES call_tree.cpp context_expander.cpp dependence_tracer.cpp object_map.cpp object_tracker.cpp
          objects.cpp range_map.cpp site_refiner.cpp stints.cpp
  USES model
  LIBRARIES Boost::headers ${ZYDIS_LIBRARY})
