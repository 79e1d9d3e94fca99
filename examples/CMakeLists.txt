add_executable(blur blur.c)
target_compile_options(blur PRIVATE -O2 -g)
set_target_properties(blur PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
