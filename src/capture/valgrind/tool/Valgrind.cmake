# What the recorder needs to know of the Valgrind that it is linked with.

# Stops the configuration if the recorder cannot work with this static library of Valgrind's core.
function(footfall_check_valgrind version library)
  set(remedy "Install another build of Valgrind, such as conda-forge's or one from a plain ./configure, "
    "and configure a new build folder with its lib/pkgconfig in PKG_CONFIG_PATH. "
    "Or leave the Valgrind engine out, with -DFOOTFALL_VALGRIND=OFF.")
  file(STRINGS ${library} symbols REGEX "^(__gnu_lto_slim|vgModuleLocal_linux_ticket_lock_ops)$")
  # The recorder takes over calls between Valgrind's object files with the linker's --wrap. Link-time
  # optimisation binds those calls before the linker sees them.
  if("__gnu_lto_slim" IN_LIST symbols)
    message(FATAL_ERROR "Valgrind ${version} was built with --enable-lto, so ${library} has no "
      "machine code for footfall's recorder to link with. " ${remedy})
  endif()
  if(NOT "vgModuleLocal_linux_ticket_lock_ops" IN_LIST symbols)
    message(FATAL_ERROR "Valgrind ${version} was built without --fair-sched, as 3.27.0 is by mistake. "
      "Without it, a thread that spins starves the others. " ${remedy})
  endif()
endfunction()

# The recorder is under the licence of the Valgrind in it: the GPL of this version, or a later one.
function(footfall_valgrind_gpl_version version result)
  if(version VERSION_GREATER_EQUAL 3.26)
    set(${result} 3 PARENT_SCOPE)
  else()
    set(${result} 2 PARENT_SCOPE)
  endif()
endfunction()
