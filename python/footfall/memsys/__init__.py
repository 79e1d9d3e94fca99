"""What stands behind the modules of tools/, with the names and shapes of MemSysExplorer."""
