# The report page's script and style sheet, bundled and then put into the binary.
find_program(ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS src/*)
set(bundles ${CMAKE_CURRENT_BINARY_DIR}/page.js ${CMAKE_CURRENT_BINARY_DIR}/page.css)
add_custom_command(OUTPUT ${bundles}
  COMMAND ${ESBUILD} src/page.ts src/page.css --bundle --minify --target=es2020 --log-level=warning
          --tsconfig=tsconfig.json --outdir=${CMAKE_CURRENT_BINARY_DIR}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${page_sources})

add_library(footfall_page STATIC embed.c)
target_compile_definitions(footfall_page PRIVATE BUNDLES="${CMAKE_CURRENT_BINARY_DIR}")
set_source_files_properties(embed.c PROPERTIES OBJECT_DEPENDS "${bundles}")
set_target_properties(footfall_page PROPERTIES UNITY_BUILD OFF)
