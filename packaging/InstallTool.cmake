# The rest of the tree. Each part finds the others from where it is itself.
install(TARGETS footfall DESTINATION bin)
install(TARGETS footfall-calls DESTINATION libexec/footfall)
install(TARGETS footfall_analysis DESTINATION lib/footfall)
if(TARGET footfall-recorder)
  install(TARGETS footfall-recorder DESTINATION libexec/footfall)
  install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION share/doc/footfall)
else()
  install(FILES LICENSE DESTINATION share/doc/footfall RENAME copyright)
endif()

function(footfall_install_link target link component)
  string(MAKE_C_IDENTIFIER ${link} folder)
  set(folder ${PROJECT_BINARY_DIR}/links/${folder})
  cmake_path(GET link FILENAME name)
  cmake_path(GET link PARENT_PATH destination)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${target} ${folder}/${name} SYMBOLIC)
  install(DIRECTORY ${folder}/ DESTINATION ${destination} COMPONENT ${component})
endfunction()

# The tools look for the Python package in ../python, as they do in a checkout.
install(DIRECTORY python/footfall DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
file(GLOB tools CONFIGURE_DEPENDS LIST_DIRECTORIES false tools/*)
install(PROGRAMS ${tools} DESTINATION lib/footfall/tools)
footfall_install_link(../python3/dist-packages lib/footfall/python main)
# `footfall meta flags` finds its reader of drivers through that link, so the build folder has one too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/footfall)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/lib/footfall/python SYMBOLIC)
foreach(tool ptfeature sptcmd sptdecode spttrace)
  footfall_install_link(../lib/footfall/tools/${tool} bin/${tool} main)
endforeach()

install(DIRECTORY ${PROJECT_BINARY_DIR}/share/ DESTINATION share)
install(DIRECTORY docs examples DESTINATION share/doc/footfall PATTERN CMakeLists.txt EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/footfall)
install(FILES src/capture/valgrind/tool/COPYING DESTINATION share/doc/footfall RENAME COPYING.recorder)

if(TARGET footfall-mpi)
  # A cluster's MPI is seldom where the loader looks.
  set_target_properties(footfall-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS footfall-mpi DESTINATION bin COMPONENT mpi)
  footfall_install_link(footfall share/doc/footfall-mpi mpi)
endif()
