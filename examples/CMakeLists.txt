function(add_example name source)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O2 -g)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

add_example(blur blur.c)

# For each kind of finding: a program that has the fault, and one that does the same work without it.
foreach(kind allocation-churn bandwidth capacity conflict-misses false-sharing large-stride
    low-line-use pointer-chasing tlb-reach)
  foreach(form slow mended)
    add_example(${kind}-${form} ${kind}/${form}.c)
  endforeach()
endforeach()

# The same for each kind of finding on a timeline.
foreach(kind lock-contention oversubscription polling serial-phase sleeping small-io storage)
  foreach(form slow mended)
    add_example(${kind}-${form} waits/${kind}-${form}.c)
  endforeach()
endforeach()
