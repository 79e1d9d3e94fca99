footfall_layer(capture_launch SOURCES memory_file.cpp program.cpp USES base)
