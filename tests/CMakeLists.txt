set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
add_executable(operand_oracle capture/operand_oracle.cpp)
target_link_libraries(operand_oracle PRIVATE ff_formats_ffr ${ZYDIS_LIBRARY})
